// `side` is odd. Pixels beyond the edge count as 0.
void convolve(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) {
            double sum = 0;
            for (int i = 0; i < side; i++)
                for (int j = 0; j < side; j++) {
                    int y = row + i - side / 2, x = column + j - side / 2;
                    if (y >= 0 && y < rows && x >= 0 && x < columns)
                        sum += image[y * columns + x] * filter[i * side + j];
                }
            out[row * columns + column] = sum;
        }
}
