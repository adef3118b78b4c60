// The order of work in streams, events and host functions, and what each host thread keeps for itself.
// With the argument `held`, a host function holds a stream back while other work goes on.
#include <pthread.h>
#include <unistd.h>

#include "common.h"

// The digits of the result spell the order in which the launches ran.
__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }

void report(void *number) { printf("host function sees %d\n", *(int *)number); }

void callback(cudaStream_t, cudaError_t status, void *number) {
  printf("callback gets %s and sees %d\n", cudaGetErrorName(status), *(int *)number);
  *(int *)number = 9;
}

void order(cudaStream_t a, cudaStream_t b) {
  int *number = device_zeros<int>(1), *host;
  CHECK(cudaMallocHost(&host, 4));
  cudaEvent_t start, stop, handed;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreateWithFlags(&stop, cudaEventBlockingSync));
  CHECK(cudaEventCreateWithFlags(&handed, cudaEventDisableTiming));
  CHECK(cudaEventRecord(start, a));
  append<<<1, 1, 0, a>>>(number, 1);
  append<<<1, 1>>>(number, 2);
  append<<<1, 1, 0, a>>>(number, 3);
  CHECK(cudaEventRecord(handed, a));
  CHECK(cudaStreamWaitEvent(b, handed, 0));
  append<<<1, 1, 0, b>>>(number, 4);
  CHECK(cudaMemcpyAsync(host, number, 4, cudaMemcpyDeviceToHost, b));
  CHECK(cudaLaunchHostFunc(b, report, host));
  CHECK(cudaStreamAddCallback(b, callback, host, 0));
  CHECK(cudaMemcpyAsync(number, host, 4, cudaMemcpyHostToDevice, b));
  append<<<1, 1, 0, b>>>(number, 5);
  CHECK(cudaEventRecord(stop, b));
  SHOW(cudaEventSynchronize(stop));
  print_device("after the callback", number, 1);
  SHOW(cudaEventQuery(stop));
  SHOW(cudaStreamQuery(b));
  float forward = 0, backward = 0;
  SHOW(cudaEventElapsedTime(&forward, start, stop));
  SHOW(cudaEventElapsedTime(&backward, stop, start));
  VALUE(forward > 0), VALUE(backward < 0);
  SHOW(cudaEventDestroy(start));
}

void priorities() {
  int least = 1, greatest = 1;
  CHECK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  VALUE(least), VALUE(greatest);
  const int wishes[] = {-100, -1, 100};
  for (int wish : wishes) {
    cudaStream_t stream;
    int priority = 1;
    unsigned flags = 7;
    CHECK(cudaStreamCreateWithPriority(&stream, wish < 0 ? cudaStreamNonBlocking : cudaStreamDefault, wish));
    CHECK(cudaStreamGetPriority(stream, &priority));
    CHECK(cudaStreamGetFlags(stream, &flags));
    printf("asking for priority %d gives %d, with flags %u\n", wish, priority, flags);
    CHECK(cudaStreamDestroy(stream));
  }
}

struct Worker {
  pthread_t thread;
  int digit, *number;
  cudaError_t first, last;
};

void *work(void *argument) {
  Worker *worker = (Worker *)argument;
  worker->first = cudaPeekAtLastError();
  for (int i = 0; i < 5; i++) append<<<1, 1, 0, cudaStreamPerThread>>>(worker->number, worker->digit);
  CHECK(cudaStreamSynchronize(cudaStreamPerThread));
  if (worker->digit % 2) cudaSetDevice(99);
  worker->last = cudaGetLastError();
  return nullptr;
}

void threads() {
  int *numbers = device_zeros<int>(4);
  cudaMemcpy(numbers, numbers + 1, 4, (cudaMemcpyKind)7);
  Worker workers[4];
  for (int i = 0; i < 4; i++) {
    workers[i].digit = i + 1, workers[i].number = numbers + i;
    pthread_create(&workers[i].thread, nullptr, work, &workers[i]);
  }
  for (Worker &w : workers) {
    pthread_join(w.thread, nullptr);
    printf("thread %d: %s, then %s\n", w.digit, cudaGetErrorName(w.first), cudaGetErrorName(w.last));
  }
  show("main thread", cudaGetLastError());
  print_device("threads", numbers, 4);
}

// Gives up in the end, so that a runtime that waits for it prints wrong answers and does not hang.
void hold(void *released) {
  for (int i = 0; i < 10000 && !__atomic_load_n((int *)released, __ATOMIC_ACQUIRE); i++) usleep(1000);
}

void held(cudaStream_t a, cudaStream_t b) {
  int *number = device_zeros<int>(1), released = 0;
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  // The first launch loads the kernel, which may wait for every stream.
  append<<<1, 1, 0, a>>>(number, 1);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaLaunchHostFunc(a, hold, &released));
  append<<<1, 1, 0, a>>>(number, 3);
  CHECK(cudaEventRecord(event, a));
  show("held stream", cudaStreamQuery(a));
  show("its event", cudaEventQuery(event));
  show("last error", cudaGetLastError());
  append<<<1, 1, 0, b>>>(number, 2);
  SHOW(cudaStreamSynchronize(b));
  __atomic_store_n(&released, 1, __ATOMIC_RELEASE);
  print_device("order", number, 1);
}

int main(int argc, char **argv) {
  cudaStream_t a, b;
  CHECK(cudaStreamCreate(&a));
  CHECK(cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking));
  if (argc > 1 && !strcmp(argv[1], "held")) {
    held(a, b);
  } else {
    order(a, b);
    priorities();
    threads();
  }
  SHOW(cudaStreamDestroy(a));
}
