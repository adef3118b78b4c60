// The names and descriptions of errors. They are kept here because host functions and signal handlers ask for them, and
// those cannot reach the simulator. The build makes errors.inc from error.rs.
#include "forwarder.h"

typedef struct { int code; const char *runtime_name, *runtime_text, *driver_name, *driver_text; } Error;

static const Error errors[] = {
#include "errors.inc"
};

static const Error *find(int code) {
  static const Error unknown = {-1, "unrecognized error code", "unrecognized error code", NULL, NULL};
  for (size_t index = 0; index < sizeof errors / sizeof *errors; index++)
    if (errors[index].code == code) return &errors[index];
  return &unknown;
}

#ifdef RUNTIME
EXPORT const char *cudaGetErrorName(int code) { return find(code)->runtime_name; }
EXPORT const char *cudaGetErrorString(int code) { return find(code)->runtime_text; }
#else
// They return CUDA_ERROR_INVALID_VALUE, which is 1, for a code that the driver lacks.
EXPORT int cuGetErrorName(int code, const char **name) { return !name || !(*name = find(code)->driver_name); }
EXPORT int cuGetErrorString(int code, const char **text) { return !text || !(*text = find(code)->driver_text); }
#endif
