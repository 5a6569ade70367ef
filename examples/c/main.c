// Usage: heat FOLDER [STEPS]
// Cools a rod by implicit steps with one Cholesky factor, on the GPU if there is one. Each step is saved in
// FOLDER, so a second run goes on from where the first ended. Before that, it repairs a dense product.

#include <checkmat.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 200, SIDE = 64 };

// A fault that was not repaired is an error too, and so is a solve that did not converge.
static void must(checkmat_error error) {
  if (error == CHECKMAT_SUCCESS) return;
  fprintf(stderr, "checkmat: %s\n", checkmat_last_error());
  exit(2);
}

// A program with CUDA code of its own would pass its own pointers instead.
static double* copy_in(checkmat_context* context, const double* values, size_t count) {
  void* copy = NULL;
  must(checkmat_allocate(context, count * sizeof(double), &copy));
  must(checkmat_upload(context, copy, values, count * sizeof(double)));
  return copy;
}

static void print_event(const checkmat_event* event, void* stream) {
  fprintf(stream, "fault: %s (%s)\n", event->message, checkmat_action_name(event->action));
}

static void repair_a_product(checkmat_context* context) {
  static double values[SIDE * SIDE];
  const size_t count = sizeof values / sizeof values[0];
  for (size_t i = 0; i < count; ++i) values[i] = 0.5;
  const double* a = copy_in(context, values, count);
  double* c = copy_in(context, values, count);

  checkmat_fault_options fault;
  must(checkmat_fault_options_init(&fault, sizeof fault));
  fault.kind = CHECKMAT_FAULT_TILE;
  fault.site = CHECKMAT_SITE_OUTPUT;
  must(checkmat_rehearsal_begin(context, &fault));
  checkmat_report report = {.size = sizeof report};
  must(checkmat_dgemm(context, CHECKMAT_OP_N, CHECKMAT_OP_T, SIDE, SIDE, SIDE, 1, a, SIDE, a, SIDE, 0, c,
                      SIDE, &report));
  must(checkmat_rehearsal_end(context));

  must(checkmat_download(context, values, c, sizeof values));
  printf("with a bad tile: %s, and C(0, 0) = %g\n", checkmat_status_name(report.status), values[0]);
}

// The lower triangle of I + 100 L, for the second difference L.
static checkmat_cholesky* factor_the_step(checkmat_context* context) {
  int32_t offsets[NODES + 1] = {0};
  int32_t columns[2 * NODES];
  double values[2 * NODES];
  int32_t entries = 0;
  for (int32_t row = 0; row < NODES; ++row) {
    for (int32_t col = row > 0 ? row - 1 : 0; col <= row; ++col) {
      columns[entries] = col;
      values[entries++] = col == row ? 201 : -100;
    }
    offsets[row + 1] = entries;
  }
  const checkmat_csr matrix = {.size = sizeof matrix,
                               .rows = NODES,
                               .cols = NODES,
                               .entries = entries,
                               .offsets = offsets,
                               .columns = columns,
                               .offset_type = CHECKMAT_I32,
                               .value_type = CHECKMAT_F64,
                               .memory = CHECKMAT_MEMORY_HOST};
  checkmat_cholesky_options options;
  must(checkmat_cholesky_options_init(&options, sizeof options));
  options.triangle = CHECKMAT_TRIANGLE_LOWER;

  checkmat_cholesky* cholesky = NULL;
  must(checkmat_cholesky_create(context, &matrix, &options, &cholesky));
  checkmat_factor_report report = {.size = sizeof report};
  must(checkmat_cholesky_factor(cholesky, values, CHECKMAT_MEMORY_HOST, &report));
  return cholesky;
}

static void cool_the_rod(checkmat_context* context, const char* folder, long steps) {
  double temperature[NODES];
  for (int i = 0; i < NODES; ++i) temperature[i] = 100;
  double* now = copy_in(context, temperature, NODES);
  double* next = copy_in(context, temperature, NODES);
  checkmat_cholesky* cholesky = factor_the_step(context);

  checkmat_store* store = NULL;
  must(checkmat_store_create(context, folder, NULL, &store));
  must(checkmat_store_add(store, "rod", now, NODES, CHECKMAT_F64, CHECKMAT_MEMORY_CONTEXT,
                          CHECKMAT_REGION_CHANGING));
  checkmat_restore_report found = {.size = sizeof found};
  must(checkmat_store_restore(store, &found));
  printf("starting at step %ld\n", (long)found.step);

  for (int64_t step = found.step + 1; step <= steps; ++step) {
    checkmat_solve_report report = {.size = sizeof report};
    must(checkmat_cholesky_solve(cholesky, 1, now, NODES, next, NODES, &report));
    double* const old = now;
    now = next;
    next = old;
    must(checkmat_store_add(store, "rod", now, NODES, CHECKMAT_F64, CHECKMAT_MEMORY_CONTEXT,
                            CHECKMAT_REGION_CHANGING));
    must(checkmat_store_save_async(store, step, NULL));
  }
  must(checkmat_store_destroy(store));  // waits for the last save
  must(checkmat_cholesky_destroy(cholesky));

  must(checkmat_download(context, temperature, now, sizeof temperature));
  printf("the middle of the rod is at %.4f\n", temperature[NODES / 2]);
}

int main(int argc, char** argv) {
  char* rest = NULL;
  const long steps = argc > 2 ? strtol(argv[2], &rest, 10) : 20;
  if (argc < 2 || argc > 3 || steps < 1 || (rest && *rest != '\0')) {
    fputs("usage: heat FOLDER [STEPS]\n", stderr);
    return 2;
  }
  checkmat_context* context = NULL;
  must(checkmat_context_create(
      checkmat_cuda_device_count() > 0 ? CHECKMAT_BACKEND_CUDA : CHECKMAT_BACKEND_CPU, NULL, &context));
  checkmat_context_info info = {.size = sizeof info};
  must(checkmat_context_get_info(context, &info));
  printf("device: %s (%s)\n", info.name, info.description);
  must(checkmat_context_on_event(context, print_event, stdout));

  repair_a_product(context);
  cool_the_rod(context, argv[1], steps);
  must(checkmat_context_destroy(context));  // frees what copy_in() allocated
  return 0;
}
