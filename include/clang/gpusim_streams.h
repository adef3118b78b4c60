// Streams, events and host functions.
#pragma once

typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef void (*cudaHostFn_t)(void* data);
typedef void (*cudaStreamCallback_t)(cudaStream_t, cudaError_t status, void* data);

#define cudaStreamDefault 0
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamNonBlocking 1
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaEventDefault 0
#define cudaEventRecordDefault 0
#define cudaEventWaitDefault 0
#define cudaEventBlockingSync 1
#define cudaEventRecordExternal 1
#define cudaEventWaitExternal 1
#define cudaEventDisableTiming 2
#define cudaEventInterprocess 4

GPUSIM_CALL cudaStreamCreate(cudaStream_t*);
GPUSIM_CALL cudaStreamCreateWithFlags(cudaStream_t*, unsigned flags);
GPUSIM_CALL cudaStreamCreateWithPriority(cudaStream_t*, unsigned flags, int priority);
GPUSIM_CALL cudaStreamDestroy(cudaStream_t);
GPUSIM_CALL cudaStreamGetFlags(cudaStream_t, unsigned* flags);
GPUSIM_CALL cudaStreamGetPriority(cudaStream_t, int* priority);
GPUSIM_CALL cudaStreamGetId(cudaStream_t, unsigned long long* id);
GPUSIM_CALL cudaDeviceGetStreamPriorityRange(int* least, int* greatest);
GPUSIM_CALL cudaStreamQuery(cudaStream_t);
GPUSIM_CALL cudaStreamSynchronize(cudaStream_t);
GPUSIM_CALL cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaStreamAddCallback(cudaStream_t, cudaStreamCallback_t, void* data, unsigned flags);
GPUSIM_CALL cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t, void* data);

GPUSIM_CALL cudaEventCreate(cudaEvent_t*);
GPUSIM_CALL cudaEventCreateWithFlags(cudaEvent_t*, unsigned flags);
GPUSIM_CALL cudaEventDestroy(cudaEvent_t);
GPUSIM_CALL cudaEventRecord(cudaEvent_t, cudaStream_t GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaEventRecordWithFlags(cudaEvent_t, cudaStream_t GPUSIM_DEFAULT(0), unsigned flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaEventQuery(cudaEvent_t);
GPUSIM_CALL cudaEventSynchronize(cudaEvent_t);
GPUSIM_CALL cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);
