// Just enough of a stream for CUB's iterators, which say how to print themselves. No kernel can.
#pragma once

namespace std {

struct ostream {
    template <class T> __device__ ostream& operator<<(const T&);
};

}  // namespace std
