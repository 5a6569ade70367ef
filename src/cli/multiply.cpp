#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "commands.hpp"
#include "device.hpp"
#include "figures.hpp"
#include "input.hpp"

namespace checkmat::cli {
namespace {

template <Real T>
CsrMatrix<T> load_left(const std::string& name, Console& console) {
  if (is_model_problem(name)) return load_matrix<T>(name, console);
  console.status("loading the matrix");
  auto stored = read_as_stored(name);
  auto* sparse = std::get_if<CsrMatrix<double>>(&stored);
  if (sparse == nullptr) {
    throw FileError{name, 0,
                    "A is a dense array, and multiply supports only a sparse A: save it in coordinate form"};
  }
  return blaming(name, [&] { return convert<T>(std::move(*sparse)); });
}

/// A single row of the right length is taken for a vector.
template <Real T>
DenseMatrix<T> load_right(const std::string& path, Index rows) {
  DenseMatrix<double> b = read_dense(path);
  if (b.rows == 1 && b.cols == rows) std::swap(b.rows, b.cols);
  if (b.rows != rows) {
    throw FileError{
        path, 0, "B has " + std::to_string(b.rows) + " rows, but A has " + std::to_string(rows) + " columns"};
  }
  return {b.rows, b.cols, blaming(path, [&] { return convert<T>(std::move(b.values)); })};
}

/// The faults are dealt out among the columns, so that the whole product meets as many as were asked for.
std::shared_ptr<Injector> injector_for(const Options& options, Index column, Index columns) {
  FaultPlan faults = options.faults;
  faults.count = faults.count / columns + (column < faults.count % columns ? 1 : 0);
  faults.seed += static_cast<std::uint64_t>(column);
  return options.inject && faults.count > 0 ? std::make_shared<Injector>(faults) : nullptr;
}

/// The status of a product from those of two of its parts.
Status worse(Status a, Status b) {
  for (const Status status : {Status::failed, Status::unchecked, Status::corrected}) {
    if (a == status || b == status) return status;
  }
  return Status::clean;
}

template <Real T, Backend B>
Exit multiply_on(B& context, const Options& options, Console& console) {
  const auto a = load_left<T>(options.matrix, console);
  const auto b = load_right<T>(options.right.value_or(""), a.cols);
  DenseMatrix<T> c{a.rows, b.cols, std::vector<T>(static_cast<std::size_t>(Size{a.rows} * b.cols))};

  context.on_event([&console](const Event& event) { console.event(event); });
  SparseOperator op{context, a.view(), SparseOptions{.format = options.format}};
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

  if (total.ok()) {
    note_missing_faults(options, injected, console);
  } else {
    console.note(std::string{"a fault could not be repaired"} +
                 (options.output ? "; C was not written" : ""));
  }
  if (total.status == Status::unchecked && !options.no_check) {
    console.note("NaN, Inf or an overflow made the product impossible to check");
  }
  const bool written = total.ok() && options.output;
  if (written) write_dense(*options.output, c);

  Json summary{{"status", to_string(total.status)},
               {"faults_injected", injected},
               {"faults_detected", total.faults_detected}};
  summary.update(setting(options, op));
  if (total.ok()) summary.update(figures(c.rows, c.cols, c.values));
  summary.update({{"output", written ? Json(*options.output) : Json{}}, {"events", console.events()}});
  console.result(summary);
  return total.ok() ? Exit::usable : Exit::failed;
}

}  // namespace

Exit multiply(const Options& options, Console& console) {
  return on_device(options, console, [&]<Real T>(Backend auto& context, T) {
    return multiply_on<T>(context, options, console);
  });
}

}  // namespace checkmat::cli
