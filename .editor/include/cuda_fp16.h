// FP16: a float with 5 bits of exponent and 10 of fraction.
#pragma once
#include "warpbook/narrow.h"

NARROW_TYPES(__half, __half2, half)
typedef __half half;
typedef __half2 half2;
