// Registers the relocatable modules of a program as one fatbinary. A line MODULE(name) follows for each.
#include <stdlib.h>

struct wrapper {
  int magic, version;
  const void* image;
  // In version 2, the images to link, up to a null pointer.
  const void** parts;
};

void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFatBinaryEnd(void** handle);
void __cudaUnregisterFatBinary(void** handle);

static const void* images[MOST_MODULES + 1];
static void (*register_symbols[MOST_MODULES])(void** handle);
static int count;
static void** handle;

static void unregister(void) { __cudaUnregisterFatBinary(handle); }

// This object is linked last, so each module's constructor has run by now.
__attribute__((constructor)) static void register_all(void) {
  static struct wrapper all = {0x466243b1, 2, NULL, images};
  int module;
  if (count == 0) return;
  all.image = images[0];
  handle = __cudaRegisterFatBinary(&all);
  for (module = 0; module < count; module++) register_symbols[module](handle);
  __cudaRegisterFatBinaryEnd(handle);
  atexit(unregister);
}

// It is weak, in case the inputs have been through nvlink already.
#define MODULE(name)                                                                                                   \
  __attribute__((weak)) void name(void (*symbols)(void**), const struct wrapper* own) {                                \
    images[count] = own->image;                                                                                        \
    register_symbols[count++] = symbols;                                                                               \
  }
