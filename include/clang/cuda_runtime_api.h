// The common part of the runtime API, for C and C++. Its values, layouts and symbols are those of CUDA 13.0.
#pragma once
#pragma clang system_header

#define CUDART_VERSION 13000
// Helpers that programs carry along look for these to learn that the API is there.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__

#include "gpusim_qualifiers.h"
#include "gpusim_types.h"
#include "library_types.h"

#include "gpusim_errors.h"
#include "gpusim_devices.h"
#include "gpusim_streams.h"
#include "gpusim_memory.h"
#include "gpusim_copies.h"
#include "gpusim_arrays.h"
#include "gpusim_launches.h"
#include "gpusim_graphs.h"
#include "gpusim_removed.h"
