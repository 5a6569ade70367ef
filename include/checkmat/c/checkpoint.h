#pragma once

// Saves named regions of memory to a folder, so that a program can go on after a crash.

#include <checkmat/c/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Returns 0 if the state is sound; anything else vetoes the save. It runs just after the regions are
/// captured, and must not change them.
typedef int32_t (*checkmat_veto_fn)(void* data);

typedef struct checkmat_store_options {
  size_t size;
  const char* identity;      ///< what the state belongs to, or NULL; a folder with another one is refused
  int64_t max_device_bytes;  ///< the most for an asynchronous save's copies; CHECKMAT_DEFAULT is half of what
                             ///< is free
  checkmat_veto_fn veto;
  void* veto_data;
  int32_t keep;  ///< the newest checkpoints that stay on disk, 1 to 1000; 3
  int32_t reserved;
} checkmat_store_options;

checkmat_error checkmat_store_options_init(checkmat_store_options* options, size_t size);

typedef struct checkmat_store checkmat_store;

/// Makes the folder if need be, and holds it until the store is destroyed.
checkmat_error checkmat_store_create(checkmat_context* context, const char* folder,
                                     const checkmat_store_options* options, checkmat_store** store);

/// Waits for a save in flight, and returns its error. The store is gone either way.
checkmat_error checkmat_store_destroy(checkmat_store* store);

typedef int32_t checkmat_region_role;
enum {
  CHECKMAT_REGION_CHANGING = 0,  ///< written by each save
  CHECKMAT_REGION_CONSTANT = 1,  ///< written once; a change is refused, unless the region is added again
  CHECKMAT_REGION_DEAD = 2       ///< left out, and left as it is by a restore
};

/// Registers `count` elements under a name of 1 to 255 bytes. They must stay where they are; a name that is
/// added again moves to the new memory. The first save fixes the names, types and counts.
checkmat_error checkmat_store_add(checkmat_store* store, const char* name, void* address, int64_t count,
                                  checkmat_type type, checkmat_memory memory, checkmat_region_role role);

/// Its text is valid until the next call on the store.
typedef struct checkmat_save_report {
  size_t size;
  int32_t saved;  ///< 0 after a veto, or if there was no save to wait for
  int32_t reserved;
  int64_t step;
  int64_t bytes;
  double seconds;  ///< from the call until the checkpoint was safe on disk
  const char* file;
} checkmat_save_report;

/// Saves after the stream's earlier work, and blocks until the checkpoint is on disk. `step` is the caller's
/// own mark, which a restore hands back.
checkmat_error checkmat_store_save(checkmat_store* store, int64_t step, checkmat_save_report* report);

/// Copies the regions, which may then change, and returns while a thread writes the copies. `started` becomes
/// 0 after a veto, and may be NULL. The next save, wait or destroy returns this one's error.
checkmat_error checkmat_store_save_async(checkmat_store* store, int64_t step, int32_t* started);
checkmat_error checkmat_store_wait(checkmat_store* store, checkmat_save_report* report);

/// Its texts are valid until the next call on the store. In the lists each item ends with a newline.
typedef struct checkmat_restore_report {
  size_t size;
  int32_t restored;  ///< 0 only if the folder holds no checkpoint at all
  int32_t reserved;
  int64_t step;
  const char* file;
  const char* skipped;   ///< each newer checkpoint, and what is wrong with it
  const char* left_out;  ///< the regions that were dead
} checkmat_restore_report;

/// Loads the newest checkpoint that is whole. If there are only damaged ones, that is an error.
checkmat_error checkmat_store_restore(checkmat_store* store, checkmat_restore_report* report);

#ifdef __cplusplus
}
#endif
