// Each of n players rolls a die `rolls` times. The program's two arguments are n and rolls.
//
// The host seeds the players' generators in order, with the numbers of one std::mt19937 that has
// its default seed. For each roll, the card takes one step of the player's generator:
//
//     state = 1664525 * state + 1013904223;
//
// The die then shows 1 + (state >> 16) % 6. A player's score is the sum of the rolls. The program
// prints one line, with the lowest score, the highest, and the sum of all. For 1000 and 20:
//
//     lowest 48 highest 96 total 70149

// TODO: write the program.
