// Describe an array by its runs: the stretches in which one value repeats.
//
// Run r has the value values[r], and is lengths[r] long. *count is the number of runs. All four
// pointers are to the card's memory, and `values` and `lengths` have room for n runs.

// TODO: write the kernels, and the function that launches them.

void encode_runs(const int* in, int* values, int* lengths, int* count, int n)
{
}
