// The program's end of the connection to the simulator. channel.rs is the other end, and describes the messages.
//
// A process has one connection, made at its first call, and its threads take turns on it. A child of fork makes its own,
// and sends the registrations again.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "forwarder.h"

enum { RETURN, READ, WRITE, READ_STRING, KEEP, PRINT, START, CALL, SYMBOL, MAP };
enum { BUFFER_BYTES = 1 << 16, NOT_PERMITTED = 800, POLLS = 64, LONGEST_PAUSE = 255, LINGER_NANOSECONDS = 50000000 };

typedef struct { Word kind, words[4]; } Order;
typedef struct { const char *name; uint32_t flags, count; Word words[MOST_DEFERRED_WORDS]; } Deferred;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int connection = -1, has_used_device, process_flags;
static char input[BUFFER_BYTES], output[BUFFER_BYTES];
static size_t input_start, input_end, output_end;
static Word threads_seen;
static __thread Word thread_number;
static __thread int is_in_call;

// Registrations have a lock of their own, as a program ends them on its way out, perhaps in the middle of a call.
static pthread_mutex_t deferring = PTHREAD_MUTEX_INITIALIZER;
static Deferred *deferred;
static size_t deferred_count, deferred_room, deferred_sent;

typedef struct { Word function, arguments[3], stream; } HostFunction;

// Signalled when a host function has ended, and the simulator has done the work that waited for it.
static pthread_cond_t host_function_ended = PTHREAD_COND_INITIALIZER;
static Word host_functions_started, host_functions_ended;

static _Noreturn void fail(const char *problem) {
  fprintf(stderr, "error: process %d %s\n", (int)getpid(), problem);
  _exit(2);
}

static void check_transfer(ssize_t bytes) {
  // The program gave a bad pointer, of which it would die with NVIDIA's libraries too.
  if (bytes < 0 && errno == EFAULT) raise(SIGSEGV);
  if (bytes == 0 || (bytes < 0 && errno != EINTR)) fail("has lost gpusim, which was simulating its GPU");
}

static void send_all(const char *bytes, size_t count) {
  while (count > 0) {
    ssize_t sent = send(connection, bytes, count, MSG_NOSIGNAL);
    check_transfer(sent);
    if (sent > 0) bytes += sent, count -= sent;
  }
}

static void flush(void) {
  send_all(output, output_end);
  output_end = 0;
}

static void put(const void *bytes, size_t count) {
  if (output_end + count > BUFFER_BYTES) flush();
  if (count > BUFFER_BYTES) return send_all(bytes, count);
  memcpy(output + output_end, bytes, count);
  output_end += count;
}

static void put_word(Word word) { put(&word, sizeof word); }

static void put_string(const char *text) {
  size_t length = strlen(text);
  put_word(length);
  put(text, length);
}

// Most answers come sooner than a sleeping process can be woken, so it polls for a little first. That only wastes time
// where the simulator needs this core, so polling pauses after each failure, for twice as many answers each time.
static size_t receive(char *bytes, size_t room) {
  static int pause, pause_left;
  flush();
  for (int polls = pause_left > 0 ? (pause_left--, 0) : POLLS;; polls--) {
    ssize_t received = recv(connection, bytes, room, polls > 0 ? MSG_DONTWAIT : 0);
    if (received > 0 && polls > 0) pause = 0;
    if (received > 0) return received;
    if (received == 0 || errno != EAGAIN) check_transfer(received);
    if (polls == 1) pause_left = pause = pause < LONGEST_PAUSE ? 2 * pause + 1 : pause;
  }
}

static void get(void *destination, size_t count) {
  for (char *bytes = destination; count > 0;) {
    size_t part;
    if (input_start == input_end && count >= BUFFER_BYTES) {
      part = receive(bytes, count);
    } else {
      if (input_start == input_end) input_end = receive(input, BUFFER_BYTES), input_start = 0;
      part = count < input_end - input_start ? count : input_end - input_start;
      memcpy(bytes, input + input_start, part);
      input_start += part;
    }
    bytes += part, count -= part;
  }
}

// With a NUL after them. The caller frees them.
static char *get_allocated(size_t count) {
  char *bytes = calloc(count + 1, 1);
  if (!bytes) fail("has no memory left for a CUDA call");
  get(bytes, count);
  return bytes;
}

static Word exchange(const char *name, uint32_t flags, const Word *words, uint32_t count);

static void *run_host_function(void *given) {
  HostFunction *host = given;
  is_in_call = 1;
  ((void (*)(Word, Word, Word))host->function)(host->arguments[0], host->arguments[1], host->arguments[2]);
  pthread_mutex_lock(&turn);
  exchange("hostFunctionEnded", 0, &host->stream, 1);
  host_functions_ended++;
  pthread_cond_broadcast(&host_function_ended);
  pthread_mutex_unlock(&turn);
  free(host);
  return NULL;
}

static void start_host_function(const Word *words) {
  pthread_t thread;
  HostFunction *host = malloc(sizeof *host);
  if (!host) fail("has no memory left for a CUDA call");
  memcpy(host, words, 4 * sizeof *words);
  get(&host->stream, sizeof host->stream);
  if (pthread_create(&thread, NULL, run_host_function, host)) fail("cannot start a thread for a host function");
  pthread_detach(thread);
  host_functions_started++;
}

// Most host functions are short. Waiting a moment for them keeps launches in the same order from run to run.
static void linger(void) {
  struct timespec end;
  clock_gettime(CLOCK_REALTIME, &end);
  end.tv_nsec += LINGER_NANOSECONDS;
  end.tv_sec += end.tv_nsec / 1000000000, end.tv_nsec %= 1000000000;
  while (host_functions_ended < host_functions_started && !pthread_cond_timedwait(&host_function_ended, &turn, &end)) {}
}

static Word own_symbol(const char *name) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return library ? (Word)dlsym(library, name) : 0;
}

// Returns a descriptor of the memory, or -1.
static Word map_shared(Word address, Word bytes) {
  int file = memfd_create("gpusim", MFD_CLOEXEC), flags = MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  if (file >= 0 && ftruncate(file, bytes) == 0 &&
      mmap((void *)address, bytes, PROT_READ | PROT_WRITE, flags, file, 0) == (void *)address) {
    madvise((void *)address, bytes, MADV_DONTDUMP);
    return file;
  }
  if (file >= 0) close(file);
  return -1;
}

static void obey(const Order *order) {
  const Word *words = order->words;
  char *text;
  switch (order->kind) {
  case READ:
    for (Word row = 0; row < words[2]; row++) put((void *)(words[0] + row * words[3]), words[1]);
    return;
  case WRITE:
    for (Word row = 0; row < words[2]; row++) get((void *)(words[0] + row * words[3]), words[1]);
    return;
  case READ_STRING:
    return put_string((char *)words[0]);
  case KEEP:
    return put_word((Word)get_allocated(words[0]));
  case PRINT:
    text = get_allocated(words[0]);
    fwrite(text, 1, words[0], stdout);
    fflush(stdout);
    return free(text);
  case START:
    return start_host_function(words);
  case CALL:
    return put_word(((Word (*)(Word))words[0])(words[1]));
  case SYMBOL:
    text = get_allocated(words[0]);
    put_word(own_symbol(text));
    return free(text);
  case MAP:
    return put_word(map_shared(words[0], words[1]));
  }
}

static void put_call(const char *name, uint32_t flags, const Word *words, uint32_t count) {
  Word heading[] = {thread_number, flags | process_flags, count};
  put(heading, sizeof heading);
  put(words, count * sizeof *words);
  put_string(name);
}

static Word exchange(const char *name, uint32_t flags, const Word *words, uint32_t count) {
  put_call(name, flags, words, count);
  for (Order order;; obey(&order)) {
    get(&order, sizeof order);
    if (order.kind != RETURN) continue;
    has_used_device = order.words[1];
    if (!order.words[2]) return order.words[0];
    pthread_cond_wait(&host_function_ended, &turn);
    put_call(name, flags, words, count);
  }
}

static void send_registrations(void) {
  for (;;) {
    pthread_mutex_lock(&deferring);
    Deferred next = deferred_sent < deferred_count ? deferred[deferred_sent++] : (Deferred){0};
    pthread_mutex_unlock(&deferring);
    if (!next.name) return;
    exchange(next.name, next.flags, next.words, next.count);
  }
}

// gpusim writes its own name over this in the file, so a program that changes its environment still finds it.
EXPORT char gpusim_socket_name[] = "gpusim-socket-name-that-is-replaced";

static void connect_to_simulator(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path + 1, gpusim_socket_name, sizeof gpusim_socket_name - 1);
  connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  socklen_t length = offsetof(struct sockaddr_un, sun_path) + sizeof gpusim_socket_name;
  while (connect(connection, (struct sockaddr *)&address, length))
    if (errno != EINTR) fail("cannot reach the gpusim that started it");
  struct ucred peer;
  length = sizeof peer;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) || peer.uid != geteuid())
    fail("is not run by the user who started gpusim");
}

Word gpusim_forward(const char *name, uint32_t flags, const Word *words, uint32_t count) {
  // Such a call comes from a host function or a signal handler, and could wait for ever for its own turn.
  if (is_in_call) return NOT_PERMITTED;
  int saved_errno = errno, cancelling;
  is_in_call = 1;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
  pthread_mutex_lock(&turn);
  if (connection < 0) connect_to_simulator();
  if (!thread_number) thread_number = ++threads_seen;
  send_registrations();
  Word started = host_functions_started, result = exchange(name, flags, words, count);
  if (host_functions_started > started) linger();
  pthread_mutex_unlock(&turn);
  pthread_setcancelstate(cancelling, NULL);
  is_in_call = 0;
  errno = saved_errno;
  return result;
}

// Drops a module's registrations, whose strings may be about to go. Returns whether the simulator has had any.
static int forget_module(Word handle) {
  size_t kept = 0, sent = deferred_sent;
  for (size_t index = 0; index < deferred_count; index++) {
    int is_ending = !strcmp(deferred[index].name, "__cudaUnregisterFatBinary");
    if (deferred[index].words[0] != handle || is_ending) deferred[kept++] = deferred[index];
    else if (index < sent) deferred_sent--;
  }
  deferred_count = kept;
  return deferred_sent < sent;
}

Word gpusim_defer(const char *name, uint32_t flags, const Word *words, uint32_t count) {
  pthread_mutex_lock(&deferring);
  if (strcmp(name, "__cudaUnregisterFatBinary") || forget_module(words[0])) {
    if (deferred_count == deferred_room) {
      deferred_room = 2 * deferred_room + 64;
      deferred = realloc(deferred, deferred_room * sizeof *deferred);
    }
    if (!deferred) fail("has no memory left for a CUDA call");
    deferred[deferred_count] = (Deferred){name, flags, count, {0}};
    memcpy(deferred[deferred_count++].words, words, count * sizeof *words);
  }
  pthread_mutex_unlock(&deferring);
  return words[0];
}

// NVIDIA's own libraries ask for its private tables, which gpusim has none of. The simulator is told who asked.
EXPORT Word cuGetExportTable(void) {
  Word caller = (Word)__builtin_return_address(0);
  return gpusim_forward("cuGetExportTable", 0, &caller, 1);
}

static void start_afresh_in_child(void) {
  if (connection >= 0) close(connection);
  connection = -1;
  input_start = input_end = output_end = deferred_sent = 0;
  host_functions_ended = host_functions_started;
  process_flags |= has_used_device ? FORKED_AFTER_USE : 0;
  turn = deferring = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, start_afresh_in_child); }
