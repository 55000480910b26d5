// BF16: the upper half of a float.
#pragma once
#include "warpbook/narrow.h"

NARROW_TYPES(__nv_bfloat16, __nv_bfloat162, bfloat16)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
