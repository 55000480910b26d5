// Take one step of the Game of Life, on a board whose opposite edges are joined.
//
// A cell is 1 if it is alive, and otherwise 0. Both boards are in the card's memory, row by row.

// TODO: write the kernel, and the function that launches it.

void life(const int* board, int* next, int rows, int columns)
{
}
