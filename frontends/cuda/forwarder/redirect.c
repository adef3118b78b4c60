// Serves programs and libraries that have NVIDIA's runtime linked in, as nvcc does by default.
//
// Their calls never pass through the dynamic linker. But their symbol tables still name each of the runtime's public entry
// points, so before their constructors run, each entry is overwritten in memory with a jump to ours.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "forwarder.h"

#ifdef __x86_64__

// The two runtimes are loaded beside this library.
extern const EntryTable gpusim_entries_12 __attribute__((weak)), gpusim_entries_13 __attribute__((weak));

typedef struct { const ElfW(Sym) *symbols; size_t count; const char *names; size_t names_bytes; } Symbols;
// `jmp *0(%rip)`, and the address that it reads.
typedef struct __attribute__((packed)) { unsigned char code[6]; void *target; } Jump;

static int is_within(size_t offset, size_t bytes, size_t total) { return offset <= total && bytes <= total - offset; }

// None if the file was stripped.
static Symbols symbols_of(const char *file, size_t bytes) {
  const ElfW(Ehdr) *header = (const void *)file;
  if (bytes < sizeof *header || !is_within(header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)), bytes)) return (Symbols){0};
  const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
  for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum) continue;
    const ElfW(Shdr) *names = &sections[table->sh_link];
    if (!is_within(table->sh_offset, table->sh_size, bytes) || !is_within(names->sh_offset, names->sh_size, bytes)) break;
    size_t count = table->sh_size / sizeof(ElfW(Sym));
    return (Symbols){(const void *)(file + table->sh_offset), count, file + names->sh_offset, names->sh_size};
  }
  return (Symbols){0};
}

// The name of a function that the file defines, if it could be one of the runtime's.
static const char *cuda_function(const Symbols *table, size_t index) {
  const ElfW(Sym) *symbol = &table->symbols[index];
  if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF || symbol->st_name >= table->names_bytes) return NULL;
  const char *name = table->names + symbol->st_name;
  return strncmp(name + (name[0] == '_' ? 2 : 0), "cuda", 4) ? NULL : name;
}

static int defines(const Symbols *table, const char *wanted) {
  for (size_t index = 0; index < table->count; index++) {
    const char *name = cuda_function(table, index);
    if (name && !strcmp(name, wanted)) return 1;
  }
  return 0;
}

static int compare_names(const void *name, const void *entry) { return strcmp(name, ((const Entry *)entry)->name); }

static void overwrite(char *function, void *target) {
  Jump jump = {{0xff, 0x25}, target};
  if (!memcmp(function, &jump, sizeof jump)) return;
  uintptr_t page = (uintptr_t)function & -(uintptr_t)getpagesize(), bytes = (uintptr_t)function + sizeof jump - page;
  if (mprotect((void *)page, bytes, PROT_READ | PROT_WRITE)) return;
  memcpy(function, &jump, sizeof jump);
  mprotect((void *)page, bytes, PROT_READ | PROT_EXEC);
}

static void redirect(const Symbols *table, ElfW(Addr) base) {
  if (!defines(table, "__cudaRegisterFatBinary") || !defines(table, "cudaGetExportTable")) return;
  // CUDA 13 removed the second name, and CUDA 12 added the first. An older runtime has other structs, and is left alone.
  int is_12 = defines(table, "cudaGetDeviceProperties_v2");
  const EntryTable *ours = is_12 ? &gpusim_entries_12 : &gpusim_entries_13;
  if (!ours || (!is_12 && defines(table, "cudaThreadSynchronize"))) return;
  for (size_t index = 0; index < table->count; index++) {
    const ElfW(Sym) *symbol = &table->symbols[index];
    const char *name = cuda_function(table, index);
    const Entry *entry = name ? bsearch(name, ours->entries, ours->count, sizeof *entry, compare_names) : NULL;
    // Entries are aligned to 16 bytes, so even a short one has room for the jump.
    if (entry && symbol->st_value % 16 == 0) overwrite((char *)base + symbol->st_value, entry->function);
  }
}

typedef struct { unsigned long long loads; size_t objects; } Census;

static int count_object(struct dl_phdr_info *object, size_t size, void *census) {
  (void)size;
  ((Census *)census)->loads = object->dlpi_adds;
  ((Census *)census)->objects++;
  return 0;
}

// New objects are at the end of the list, so the first so many are passed over.
static int visit_object(struct dl_phdr_info *object, size_t size, void *old_objects) {
  (void)size;
  if (*(size_t *)old_objects > 0) return --*(size_t *)old_objects, 0;
  // Our own libraries define the same names, and are stripped.
  int file = open(object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (file < 0) return 0;
  const char *bytes = fstat(file, &status) ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (bytes == MAP_FAILED) return 0;
  Symbols table = symbols_of(bytes, status.st_size);
  redirect(&table, object->dlpi_addr);
  munmap((void *)bytes, status.st_size);
  return 0;
}

// The dynamic linker holds its lock while it runs initialisers, so only one thread is ever here.
__attribute__((constructor)) static void redirect_new_objects(void) {
  static unsigned long long loads_seen;
  Census census = {0};
  dl_iterate_phdr(count_object, &census);
  size_t fresh = census.loads - loads_seen, old_objects = fresh < census.objects ? census.objects - fresh : 0;
  loads_seen = census.loads;
  if (fresh > 0) dl_iterate_phdr(visit_object, &old_objects);
}

// The start-up code of every shared library calls this profiling hook, if anything defines it, before the library's
// constructors. That reaches the libraries that start before this one, and those that dlopen loads later.
EXPORT void __gmon_start__(void) { redirect_new_objects(); }

#endif
