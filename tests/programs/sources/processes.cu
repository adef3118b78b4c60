// Two processes that use the device in turn, a reset of the device, and an end by a signal.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

__device__ int total = 100;

__global__ void add(int amount) { total += amount; }

void add_and_print(const char *who, int amount) {
  int value = 0;
  add<<<1, 1>>>(amount);
  CHECK(cudaMemcpyFromSymbol(&value, total, sizeof value));
  printf("%s adds %d and has %d\n", who, amount, value);
  fflush(stdout);
}

void give_turn(int pipe) {
  if (write(pipe, "x", 1) != 1) exit(10);
}

void await_turn(int pipe) {
  char byte;
  if (read(pipe, &byte, 1) != 1) exit(11);
}

void take_turns() {
  int to_child[2], to_parent[2], status = 0;
  if (pipe(to_child) || pipe(to_parent)) exit(12);
  pid_t child = fork();
  close(child ? to_parent[1] : to_child[1]);
  for (int turn = 1; turn <= 2; turn++) {
    if (child) {
      add_and_print("the parent", turn);
      give_turn(to_child[1]);
      await_turn(to_parent[0]);
    } else {
      await_turn(to_child[0]);
      add_and_print("the child", 10 * turn);
      give_turn(to_parent[1]);
    }
  }
  if (!child) exit(7);
  waitpid(child, &status, 0);
  VALUE(WIFEXITED(status)), VALUE(WEXITSTATUS(status));
  add_and_print("the parent, alone,", 3);
}

void reset() {
  int *old = device_zeros<int>(4);
  size_t stack = 0;
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  SHOW(cudaDeviceReset());
  SHOW(cudaFree(old));
  CHECK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
  VALUE(stack);
  add_and_print("after the reset, the parent", 5);
  int values[3] = {4, 5, 6};
  print_device("new memory", device_copy(values, 3), 3);
}

int main() {
  take_turns();
  reset();
  fflush(stdout);
  rlimit no_core_file = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  abort();
}
