// The answer, as plain sequential C++. Students get this file too.
void reverse(const float* in, float* out, int n)
{
    for (int i = 0; i < n; i++) out[i] = in[n - 1 - i];
}
