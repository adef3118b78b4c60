// What clang needs to compile common CUDA C++ with no toolkit. gpusim includes it before a .cu file. Values, layouts
// and symbols are those of CUDA 13.0.
//
// This folder has:
//
// - the qualifiers, vector types, printf, assert, the heap, barriers, fences, atomics, shuffles, votes and the common
//   intrinsics;
// - maths in float and double, as gpusim_maths.h lists it;
// - half and bfloat16 with their pairs;
// - cooperative groups: the grid, the block, tiles of up to 32 threads, coalesced groups, and reduce and scan within a
//   warp;
// - texture and surface objects, and the runtime API, with some calls and fields that CUDA 13 removed;
// - of the driver API: devices, contexts, modules, linear memory, streams, events and launches.
//
// It lacks __managed__ variables in a whole program, texture references, mma.h, CUB and Thrust.
#pragma once
#pragma clang system_header

#include "gpusim_qualifiers.h"

#ifdef __CUDA__
// The reads of threadIdx and its kin get the line that has them.
#define always_inline always_inline, nodebug
#include <__clang_cuda_builtin_vars.h>
#undef always_inline
#endif

#include "cuda_runtime_api.h"
#ifdef __cplusplus
#include "gpusim_overloads.h"
#endif

#ifdef __CUDA__
#include "gpusim_intrinsics.h"
#include "gpusim_cooperation.h"
#include "gpusim_maths.h"
#include "gpusim_device_library.h"
#include "gpusim_texture_fetches.h"
#include "gpusim_surface_accesses.h"

// nvcc gives every file these. They follow the device's overloads, which clang then prefers to their constexpr ones.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
// clang's own <new> adds the device's operators, over malloc and free.
#include <new>
#endif
