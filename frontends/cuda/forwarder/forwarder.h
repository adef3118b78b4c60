// What the generated entry points and the hand-written files of the stand-in libraries have in common.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

// Every scalar parameter is taken as a whole register or stack slot, and the simulator cuts it to its type.
typedef uint64_t Word;
// The structs that calls take by value.
typedef struct { uint32_t x, y, z; } Dim3;
typedef struct { Word words[3]; } Extent;
typedef struct { Word words[4]; } PitchedPointer;

// A call's flags are its library's major version, and these bits.
enum { PER_THREAD_STREAM = 1 << 8, FORKED_AFTER_USE = 1 << 9 };
enum { MOST_DEFERRED_WORDS = 10 };

// A runtime's entry points, sorted by name, for programs that have a copy of NVIDIA's runtime linked in.
typedef struct { const char *name; void *function; } Entry;
typedef struct { const Entry *entries; size_t count; } EntryTable;

// Makes a call in the simulator, and returns its result.
EXPORT Word gpusim_forward(const char *name, uint32_t flags, const Word *words, uint32_t count);
// Keeps a registration until the next call. Its first word is its module's handle, which is returned.
EXPORT Word gpusim_defer(const char *name, uint32_t flags, const Word *words, uint32_t count);
