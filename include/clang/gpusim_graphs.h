// Graphs, captured from a stream or built node by node.
#pragma once

typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUgraphNode_st* cudaGraphNode_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
// Programs pass a null pointer for it.
typedef struct cudaGraphEdgeData_st cudaGraphEdgeData;

enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed
};
enum cudaStreamCaptureStatus {
  cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive, cudaStreamCaptureStatusInvalidated
};
enum cudaStreamUpdateCaptureDependenciesFlags { cudaStreamAddCaptureDependencies, cudaStreamSetCaptureDependencies };
enum cudaGraphMemAttributeType {
  cudaGraphMemAttrUsedMemCurrent, cudaGraphMemAttrUsedMemHigh, cudaGraphMemAttrReservedMemCurrent,
  cudaGraphMemAttrReservedMemHigh
};
enum cudaGraphNodeType {
  cudaGraphNodeTypeKernel, cudaGraphNodeTypeMemcpy, cudaGraphNodeTypeMemset, cudaGraphNodeTypeHost,
  cudaGraphNodeTypeGraph, cudaGraphNodeTypeEmpty, cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeEventRecord,
  cudaGraphNodeTypeExtSemaphoreSignal, cudaGraphNodeTypeExtSemaphoreWait, cudaGraphNodeTypeMemAlloc,
  cudaGraphNodeTypeMemFree, cudaGraphNodeTypeConditional = 13
};
enum cudaGraphInstantiateFlags {
  cudaGraphInstantiateFlagAutoFreeOnLaunch = 1, cudaGraphInstantiateFlagUpload,
  cudaGraphInstantiateFlagDeviceLaunch = 4, cudaGraphInstantiateFlagUseNodePriority = 8
};
enum cudaGraphExecUpdateResult {
  cudaGraphExecUpdateSuccess, cudaGraphExecUpdateError, cudaGraphExecUpdateErrorTopologyChanged,
  cudaGraphExecUpdateErrorNodeTypeChanged, cudaGraphExecUpdateErrorFunctionChanged,
  cudaGraphExecUpdateErrorParametersChanged, cudaGraphExecUpdateErrorNotSupported,
  cudaGraphExecUpdateErrorUnsupportedFunctionChange, cudaGraphExecUpdateErrorAttributesChanged
};

struct cudaKernelNodeParams {
  void* func;
  dim3 gridDim, blockDim;
  unsigned sharedMemBytes;
  void **kernelParams, **extra;
};
struct cudaMemsetParams { void* dst; size_t pitch; unsigned value, elementSize; size_t width, height; };
struct cudaHostNodeParams { cudaHostFn_t fn; void* userData; };
struct cudaMemAllocNodeParams {
  struct cudaMemPoolProps poolProps;
  const struct cudaMemAccessDesc* accessDescs;
  size_t accessDescCount, bytesize;
  void* dptr;
};
typedef struct cudaGraphExecUpdateResultInfo_st {
  enum cudaGraphExecUpdateResult result;
  cudaGraphNode_t errorNode, errorFromNode;
} cudaGraphExecUpdateResultInfo;

GPUSIM_CALL cudaStreamBeginCapture(cudaStream_t, enum cudaStreamCaptureMode);
GPUSIM_CALL cudaStreamEndCapture(cudaStream_t, cudaGraph_t*);
GPUSIM_CALL cudaStreamIsCapturing(cudaStream_t, enum cudaStreamCaptureStatus*);
GPUSIM_CALL cudaStreamGetCaptureInfo(cudaStream_t, enum cudaStreamCaptureStatus*,
                                     unsigned long long* id GPUSIM_DEFAULT(0), cudaGraph_t* GPUSIM_DEFAULT(0),
                                     const cudaGraphNode_t** last GPUSIM_DEFAULT(0),
                                     const cudaGraphEdgeData** GPUSIM_DEFAULT(0), size_t* count GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaStreamUpdateCaptureDependencies(cudaStream_t, cudaGraphNode_t*, const cudaGraphEdgeData*, size_t count,
                                                unsigned flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode*);

GPUSIM_CALL cudaGraphCreate(cudaGraph_t*, unsigned flags);
GPUSIM_CALL cudaGraphClone(cudaGraph_t* copy, cudaGraph_t);
GPUSIM_CALL cudaGraphDestroy(cudaGraph_t);
GPUSIM_CALL cudaGraphGetNodes(cudaGraph_t, cudaGraphNode_t*, size_t* count);
GPUSIM_CALL cudaGraphGetRootNodes(cudaGraph_t, cudaGraphNode_t*, size_t* count);
GPUSIM_CALL cudaGraphNodeGetType(cudaGraphNode_t, enum cudaGraphNodeType*);
GPUSIM_CALL cudaGraphAddDependencies(cudaGraph_t, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                     const cudaGraphEdgeData*, size_t count);
GPUSIM_CALL cudaGraphRemoveDependencies(cudaGraph_t, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                        const cudaGraphEdgeData*, size_t count);
GPUSIM_CALL cudaGraphGetEdges(cudaGraph_t, cudaGraphNode_t* from, cudaGraphNode_t* to, cudaGraphEdgeData*,
                              size_t* count);
GPUSIM_CALL cudaGraphNodeGetDependencies(cudaGraphNode_t, cudaGraphNode_t*, cudaGraphEdgeData*, size_t* count);
GPUSIM_CALL cudaGraphNodeGetDependentNodes(cudaGraphNode_t, cudaGraphNode_t*, cudaGraphEdgeData*, size_t* count);
GPUSIM_CALL cudaGraphNodeFindInClone(cudaGraphNode_t* copy, cudaGraphNode_t, cudaGraph_t clone);
GPUSIM_CALL cudaGraphDestroyNode(cudaGraphNode_t);
GPUSIM_CALL cudaGraphDebugDotPrint(cudaGraph_t, const char* path, unsigned flags);

// The new node, its graph, and the nodes that it waits for.
#define GPUSIM_NODE cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t* after, size_t count
GPUSIM_CALL cudaGraphAddEmptyNode(GPUSIM_NODE);
GPUSIM_CALL cudaGraphAddChildGraphNode(GPUSIM_NODE, cudaGraph_t child);
GPUSIM_CALL cudaGraphAddEventRecordNode(GPUSIM_NODE, cudaEvent_t);
GPUSIM_CALL cudaGraphAddEventWaitNode(GPUSIM_NODE, cudaEvent_t);
GPUSIM_CALL cudaGraphAddMemAllocNode(GPUSIM_NODE, struct cudaMemAllocNodeParams*);
GPUSIM_CALL cudaGraphAddMemFreeNode(GPUSIM_NODE, void*);
GPUSIM_CALL cudaGraphAddMemcpyNode1D(GPUSIM_NODE, void* to, const void* from, size_t bytes, enum cudaMemcpyKind);
#define GPUSIM_NODE_KIND(Kind, Parameters)                                                                             \
  GPUSIM_CALL cudaGraphAdd##Kind##Node(GPUSIM_NODE, const struct Parameters*);                                         \
  GPUSIM_CALL cudaGraph##Kind##NodeGetParams(cudaGraphNode_t, struct Parameters*);                                     \
  GPUSIM_CALL cudaGraph##Kind##NodeSetParams(cudaGraphNode_t, const struct Parameters*);                               \
  GPUSIM_CALL cudaGraphExec##Kind##NodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const struct Parameters*)
GPUSIM_NODE_KIND(Kernel, cudaKernelNodeParams);
GPUSIM_NODE_KIND(Memcpy, cudaMemcpy3DParms);
GPUSIM_NODE_KIND(Memset, cudaMemsetParams);
GPUSIM_NODE_KIND(Host, cudaHostNodeParams);
#undef GPUSIM_NODE_KIND
#undef GPUSIM_NODE

GPUSIM_CALL cudaGraphInstantiate(cudaGraphExec_t*, cudaGraph_t, unsigned long long flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaGraphInstantiateWithFlags(cudaGraphExec_t*, cudaGraph_t, unsigned long long flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaGraphExecUpdate(cudaGraphExec_t, cudaGraph_t, cudaGraphExecUpdateResultInfo*);
GPUSIM_CALL cudaGraphNodeGetEnabled(cudaGraphExec_t, cudaGraphNode_t, unsigned* is_enabled);
GPUSIM_CALL cudaGraphNodeSetEnabled(cudaGraphExec_t, cudaGraphNode_t, unsigned is_enabled);
GPUSIM_CALL cudaGraphUpload(cudaGraphExec_t, cudaStream_t);
GPUSIM_CALL cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);
GPUSIM_CALL cudaGraphExecDestroy(cudaGraphExec_t);
GPUSIM_CALL cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType, void* value);
GPUSIM_CALL cudaDeviceGraphMemTrim(int device);
