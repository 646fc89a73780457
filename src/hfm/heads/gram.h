#pragma once

// Symmetric matrices of products between rows. Only their upper triangles mean anything.

#include <armadillo>

#include "hfm/heads/cholesky.h"
#include "hfm/kernels/products.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// Adds the dot products of the rows with each other, which are exact for bytes. The ranks of `group` each add a share.
void add_gram(const Rows& rows, arma::mat& sums, const Group& group = {});

/// exp(`rate` × squared distance). Collective: the ranks divide the matrix, and rank 0 gets it. Its bytes depend
/// neither on them nor on the threads.
arma::fmat gaussian_gram(const Context& context, const Rows& rows, double rate);

/// The factor of G − a bᵀ − b aᵀ + λI, for as many rows of `gram` as `a` has; the two vectors centre it.
/// λ is `ridge` times the trace of the centred matrix.
Cholesky factor_centred(const arma::mat& gram, const arma::vec& a, const arma::vec& b, double ridge);

}  // namespace hfm
