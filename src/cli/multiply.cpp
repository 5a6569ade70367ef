#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "commands.hpp"
#include "dense_buffer.hpp"
#include "device.hpp"
#include "figures.hpp"
#include "input.hpp"

namespace checkmat::cli {
namespace {

/// The faults are dealt out among the columns, so that the whole product meets as many as were asked for.
std::shared_ptr<Injector> injector_for(const Options& options, Index column, Index columns) {
  FaultOptions faults = options.faults;
  faults.count = faults.count / columns + (column < faults.count % columns ? 1 : 0);
  faults.seed += static_cast<std::uint64_t>(column);
  return options.inject && faults.count > 0 ? std::make_shared<Injector>(faults) : nullptr;
}

/// Writes a usable C, and prints the result.
template <Real T>
Exit conclude(const Report& report, Size injected, const DenseMatrix<T>& c, const Json& where,
              const Options& options, Console& console) {
  if (report.ok()) {
    note_missing_faults(options, injected, console);
  } else {
    console.note(std::string{"a fault could not be repaired"} +
                 (options.output ? "; C was not written" : ""));
  }
  if (report.status == Status::unchecked && !options.no_check)
    console.note("NaN, Inf or an overflow of " + options.precision + " made the product impossible to check");
  const bool written = report.ok() && options.output;
  if (written) write_dense(*options.output, c);

  Json summary{{"status", to_string(report.status)},
               {"faults_injected", injected},
               {"faults_detected", report.faults_detected}};
  summary.update(where);
  if (report.ok()) summary.update(figures(c.rows, c.cols, c.values));
  summary.update({{"output", written ? Json(*options.output) : Json{}}, {"events", console.events()}});
  console.result(summary);
  return report.ok() ? Exit::usable : Exit::failed;
}

template <Real T, Backend B>
Exit multiply_sparse(B& context, CsrMatrix<double> left, const Options& options, Console& console) {
  const auto a = blaming(options.matrix, [&] { return convert<T>(std::move(left)); });
  const auto b = load_columns<T>(options.right.value_or(""), a.cols);
  DenseMatrix<T> c{a.rows, b.cols, std::vector<T>(static_cast<std::size_t>(Size{a.rows} * b.cols))};

  SparseOperator op{context, a.view(), options.sparse};
  auto x = allocate<T>(context, a.cols);
  auto y = allocate<T>(context, a.rows);
  Report total{.status = options.no_check ? Status::unchecked : Status::clean};
  Size injected = 0;
  for (Index j = 0; j < b.cols && total.ok(); ++j) {
    if (console.status_is_due())
      console.status("column " + std::to_string(j + 1) + " of " + std::to_string(b.cols));
    checkmat::copy(context, HostView<const T>{b.values.data() + Size{j} * b.rows, b.rows}, x);
    const auto injector = injector_for(options, j, b.cols);
    context.set_injector(injector);
    const Report report = op.multiply(T{1}, x, T{0}, y);
    checkmat::copy(context, y, HostView<T>{c.values.data() + Size{j} * c.rows, c.rows});
    total.status = worse(total.status, report.status);
    total.faults_detected += report.faults_detected;
    if (injector) injected += injector->faults_injected();
  }
  return conclude(total, injected, c, setting(options, op), options, console);
}

template <Backend B>
Exit multiply_dense(B& context, const DenseMatrix<double>& left, const Options& options, Console& console) {
  const Storage storage = storage_of(options.precision);
  const std::string right = options.right.value_or("");
  const auto a = upload_rounded(context, left, storage, options.matrix);
  const auto b = upload_rounded(context, load_columns<double>(right, left.cols), storage, right);
  require_host_memory("C", 16 * static_cast<double>(a.grid.rows) * static_cast<double>(b.grid.cols));
  const DenseBuffer<B> c{context, storage, a.grid.rows, b.grid.cols};

  console.status("multiplying");
  const auto injector = injector_for(options, 0, 1);
  context.set_injector(injector);
  Gemm plan{context, options.gemm};
  const Report report = multiply_grids(plan, 1, a.grid, b.grid, 0, c.grid);
  return conclude(report, injector ? injector->faults_injected() : 0, download_widened(context, c),
                  dense_setting(options, context, plan.checksums()), options, console);
}

/// Refuses the options that belong to the other kind of product.
void require_fitting_options(const Options& options, bool dense) {
  const auto refuse = [&](const char* option, const std::string& what) {
    throw InvalidArgument{option, what + " is not available for a " + (dense ? "dense" : "sparse") +
                                      " A: only a Matrix Market array is dense"};
  };
  const auto quoted = [](std::string_view name) { return std::string{"'"}.append(name) + "'"; };
  if (dense) {
    const SparseOptions& sparse = options.sparse;
    if (sparse.format != Format::automatic) refuse("--format", quoted(to_string(sparse.format)));
    if (sparse.ell_width) refuse("--ell-width", std::to_string(*sparse.ell_width));
    if (sparse.cooperation == Cooperation::always) refuse("--cooperate", "this");
    const Site site = options.faults.site.value_or(Site::output);
    if (std::ranges::count(gemm_sites, site) == 0) refuse("--site", quoted(to_string(site)));
  } else {
    if (options.precision != "f64" && options.precision != "f32")
      refuse("--precision", quoted(options.precision));
    if (options.gemm.check != GemmCheck::automatic) refuse("--check", "this choice");
  }
}

}  // namespace

Exit multiply(const Options& options, Console& console) {
  return with_context(options, console, [&](Backend auto& context) {
    console.status("loading the matrix");
    auto a =
        names_model_problem(options.matrix) ? model_problem(options.matrix) : read_as_stored(options.matrix);
    const auto* dense = std::get_if<DenseMatrix<double>>(&a);
    require_fitting_options(options, dense != nullptr);
    context.on_event([&console](const Event& event) { console.event(event); });
    if (dense) return multiply_dense(context, *dense, options, console);
    auto& sparse = std::get<CsrMatrix<double>>(a);
    return options.precision == "f32" ? multiply_sparse<float>(context, std::move(sparse), options, console)
                                      : multiply_sparse<double>(context, std::move(sparse), options, console);
  });
}

}  // namespace checkmat::cli
