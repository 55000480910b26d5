// Rank the pages of a web by the links between them.
//
// The links TO page p come from the pages sources[starts[p]] up to, but not including,
// sources[starts[p + 1]]. Every rank is 1 at first. In each step, every page divides its rank
// evenly among the links FROM it, and a page's new rank is 0.15 + 0.85 * the sum of what it gets.
// All three pointers are to the card's memory.

// TODO: write the kernels, and the function that launches them.

void rank_pages(const int* starts, const int* sources, float* ranks, int pages, int links,
                int steps)
{
}
