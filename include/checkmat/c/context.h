#pragma once

// Where operations run, and memory for programs that have no CUDA code of their own.

#include <checkmat/c/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct checkmat_context checkmat_context;

typedef int32_t checkmat_backend;
enum { CHECKMAT_BACKEND_CPU = 1, CHECKMAT_BACKEND_CUDA = 2 };

/// Gives memory of the context's space, or NULL. Memory that enqueued work still needs must not be reused.
typedef void* (*checkmat_allocate_fn)(size_t bytes, size_t alignment, void* data);
typedef void (*checkmat_deallocate_fn)(void* address, size_t bytes, void* data);

typedef struct checkmat_context_options {
  size_t size;
  int32_t threads;  ///< the most for the CPU back end; 0 takes OpenMP's default
  int32_t device;   ///< the GPU's number; CHECKMAT_DEFAULT is the calling thread's current one
  void* stream;  ///< a cudaStream_t of that GPU, which the caller keeps alive; NULL is the legacy default one
  checkmat_allocate_fn allocate;  ///< for plans and checkmat_allocate(); both or neither
  checkmat_deallocate_fn deallocate;
  void* allocator_data;
} checkmat_context_options;

checkmat_error checkmat_context_options_init(checkmat_context_options* options, size_t size);

/// The GPUs that CUDA sees; 0 without a driver, or in a build without CUDA.
int32_t checkmat_cuda_device_count(void);

/// Like every function that makes a handle, it leaves NULL there if it fails.
checkmat_error checkmat_context_create(checkmat_backend backend, const checkmat_context_options* options,
                                       checkmat_context** context);

/// Like every function that destroys a handle, it does nothing with NULL. Handles that were made from the
/// context go on using its stream, its allocator and its event handler.
checkmat_error checkmat_context_destroy(checkmat_context* context);

/// Its texts live as long as the context.
typedef struct checkmat_context_info {
  size_t size;
  const char* name;         ///< "cpu" or "cuda:N"
  const char* description;  ///< the GPU's model, or the number of threads
  const char* uuid;         ///< the GPU's, or "cpu"
  int64_t faults_injected;  ///< by all rehearsals so far
} checkmat_context_info;

checkmat_error checkmat_context_get_info(const checkmat_context* context, checkmat_context_info* info);

/// Checking is on by default. With it off, every status is UNCHECKED.
checkmat_error checkmat_context_set_checking(checkmat_context* context, int32_t on);

/// How often work is done again before it is FAILED: 0 to 100, and 3 by default.
checkmat_error checkmat_context_set_max_retries(checkmat_context* context, int32_t retries);

/// Waits for the context's stream. It gives no verdict on asynchronous products; their _wait does.
checkmat_error checkmat_context_synchronize(checkmat_context* context);

/// Uninitialised memory of the context's space; NULL for 0 bytes. What is not freed goes with the context and
/// the last handle that was made from it.
checkmat_error checkmat_allocate(checkmat_context* context, size_t bytes, void** address);
checkmat_error checkmat_free(checkmat_context* context, void* address);

/// Plain copies from and to the host, in memcpy's order, after the stream's earlier work. They block.
checkmat_error checkmat_upload(checkmat_context* context, void* to, const void* from, size_t bytes);
checkmat_error checkmat_download(checkmat_context* context, void* to, const void* from, size_t bytes);

#ifdef __cplusplus
}
#endif
