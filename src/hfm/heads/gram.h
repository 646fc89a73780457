#pragma once

// Symmetric matrices of products between rows. Only their upper triangles mean anything.

#include <armadillo>

#include "hfm/heads/cholesky.h"
#include "hfm/kernels/products.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// Adds the dot products of the rows with each other, which are exact for bytes. The ranks of `group` each add a share.
void add_gram(const Rows& rows, arma::mat& sums, const Group& group = {});

/// exp(`rate` × squared distance). Each run of `copies` rows counts as one, with the mean over its pairs.
/// Collective: the ranks divide the matrix, and rank 0 gets it. Its bytes depend neither on them nor on the threads.
arma::fmat gaussian_gram(const Context& context, const Rows& rows, size_t copies, double rate);

/// Adds one row's part to such a matrix, given its squared distances to the rows from `first` on.
void add_gaussians(std::span<const double> distances, double rate, size_t row, size_t first, size_t copies,
                   arma::fmat& kernel);

/// The factor of G − a bᵀ − b aᵀ + λI, for as many rows of `gram` as `a` has; the two vectors centre it.
/// λ is `ridge` times the trace of the centred matrix.
Cholesky factor_centred(const arma::mat& gram, const arma::vec& a, const arma::vec& b, double ridge);

}  // namespace hfm
