#include "hfm/heads/cholesky.h"

#include <algorithm>

#include "hfm/base/error.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

[[noreturn]] void refuse_indefinite() {
  refuse("the head's equations have no solution with so small a ridge; raise head.ridge");
}

// Armadillo's chol and inv would copy the matrix, which may take gigabytes, so its bindings of LAPACK are called.
template <class Number>
bool factor_in_place(arma::Mat<Number>& matrix) {
  char upper = 'U';
  auto size = arma::blas_int(matrix.n_rows);
  arma::blas_int status = 0;
  arma::lapack::potrf(&upper, &size, matrix.memptr(), &size, &status);
  return status == 0;
}

template <class Number>
void substitute(const arma::Mat<Number>& factor, arma::fmat& columns) {
  constexpr size_t kAtOnce = 128;
  parallel_for(divide_up<size_t>(columns.n_cols, kAtOnce), [&](size_t part) {
    auto place = columns.cols(part * kAtOnce, std::min<size_t>((part + 1) * kAtOnce, columns.n_cols) - 1);
    auto some = arma::conv_to<arma::Mat<Number>>::from(place);
    char upper = 'U';
    auto size = arma::blas_int(factor.n_rows), count = arma::blas_int(some.n_cols);
    arma::blas_int status = 0;
    arma::lapack::potrs(&upper, &size, &count, const_cast<Number*>(factor.memptr()), &size, some.memptr(), &size,
                        &status);
    place = arma::conv_to<arma::fmat>::from(some);
  });
}

template <class Number>
void invert_in_place(arma::Mat<Number>& factor) {
  char upper = 'U', general = 'N';
  auto size = arma::blas_int(factor.n_rows);
  arma::blas_int status = 0;
  arma::lapack::trtri(&upper, &general, &size, factor.memptr(), &size, &status);
  factor = arma::trimatu(factor);
  arma::inplace_strans(factor);
}

}  // namespace

Cholesky::Cholesky(arma::fmat matrix) : factor_(std::move(matrix)) {
  if (!factor_in_place(std::get<arma::fmat>(factor_))) refuse_indefinite();
}

Cholesky::Cholesky(const std::function<arma::fmat()>& in_floats, const std::function<arma::mat()>& in_doubles)
    : factor_(in_floats()) {
  if (factor_in_place(std::get<arma::fmat>(factor_))) return;
  if (factor_in_place(factor_.emplace<arma::mat>(in_doubles()))) return;
  refuse_indefinite();
}

void Cholesky::solve(arma::fmat& columns) const {
  std::visit([&](const auto& factor) { substitute(factor, columns); }, factor_);
}

arma::fmat Cholesky::inverse_factor() && {
  std::visit([](auto& factor) { invert_in_place(factor); }, factor_);
  if (auto* const floats = std::get_if<arma::fmat>(&factor_)) return std::move(*floats);
  return arma::conv_to<arma::fmat>::from(std::get<arma::mat>(factor_));
}

}  // namespace hfm
