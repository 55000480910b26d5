// Find the key that a sort would put at index n / 2, without sorting.
//
// Both pointers are to the card's memory. If n is 0, the median is 0.

// TODO: write the kernels, and the function that launches them.

void find_median(const unsigned* in, unsigned* median, int n)
{
}
