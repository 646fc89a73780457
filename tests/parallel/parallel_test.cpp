#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <latch>
#include <numeric>
#include <thread>

#include "hfm/outputs/checkpoint.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/pieces.h"
#include "hfm/parallel/threads.h"
#include "support/testing.h"

// What each call of OpenBLAS does first and last. On two cores, real calls would seldom overlap.
extern "C" void* blas_memory_alloc(int caller);
extern "C" void blas_memory_free(void* buffer);

namespace hfm {
namespace {

TEST(Threads, EveryIndexOnceAndTheFirstErrorThrown) {
  std::vector<std::atomic<int>> visits(1000);
  parallel_for(100, [&](size_t outer) { parallel_for(10, [&](size_t inner) { ++visits[outer * 10 + inner]; }); });
  EXPECT_TRUE(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
  const auto failing = [](size_t index) {
    if (index >= 40) refuse("at {}", index);
  };
  EXPECT_EQ(refusal([&] { parallel_for(100, failing); }), "at 40");
}

TEST(Threads, ACallHasItsOwnNumberAndManyLoopsLoseNothing) {
  for (const int threads : {1, 3, 8, 60}) {
    run_apart({.threads = threads}, [threads] {
      EXPECT_EQ(thread_count(), threads);
      std::vector<size_t> sums(static_cast<size_t>(threads));
      for (int loop = 0; loop < 2000; ++loop) {
        parallel_for(5, [&](size_t index) { sums.at(size_t(thread_index())) += index * size_t(thread_count()); });
      }
      EXPECT_EQ(std::accumulate(sums.begin(), sums.end(), size_t{0}), 20000U);
    });
  }
}

TEST(Threads, AllJoinALongLoopAndMayBeInsideBlasAtOnce) {
  run_apart({.threads = 300}, [] {
    EXPECT_GE(thread_count(), 64);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Until the others sleep.
    std::latch all_here(thread_count());
    parallel_for(size_t(thread_count()), [&](size_t /*index*/) {
      void* const buffer = blas_memory_alloc(0);
      EXPECT_NE(buffer, nullptr);
      all_here.arrive_and_wait();
      blas_memory_free(buffer);
    });
  });
}

TEST(Threads, ThoseWithoutWorkSleep) {
  run_apart({.threads = 4}, [] {
    const std::clock_t before = std::clock();
    for (int loop = 0; loop < 50; ++loop) {
      parallel_for(4, [](size_t /*index*/) {});
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    // Processor time, which a busy machine does not add to. OpenMP's own waiting would take most of a second.
    EXPECT_LT(double(std::clock() - before) / CLOCKS_PER_SEC, 0.1);
  });
}

TEST(Threads, ACancelledCallLeavesItsLoop) {
  std::atomic<size_t> done = 0;
  run_apart({.threads = 1, .cancelled = [&] { return done == 7; }},
            [&] { EXPECT_THROW(parallel_for(100, [&](size_t /*index*/) { ++done; }), Stopped); });
  EXPECT_EQ(done, 7U);
}

TEST(GroupRanks, Collectives) {
  const Group world = mpi_world();
  const auto words = all_gather(world, std::string(size_t(world.rank()), 'x'));
  ASSERT_EQ(words.size(), size_t(world.size()));
  EXPECT_EQ(words.back().size(), size_t(world.size() - 1));
  std::array<int64_t, 2> sums{1, world.rank()};
  world.sum(sums);
  EXPECT_THAT(sums, testing::ElementsAre(world.size(), world.size() * (world.size() - 1) / 2));
  EXPECT_EQ(world.split(world.rank() % 2).size(), (world.size() + 1 - world.rank() % 2) / 2);
}

TEST(GroupRanks, ReductionsAndShares) {
  const Group world = mpi_world();
  const int last = world.size() - 1;
  std::array<uint32_t, 1> ones{1};
  world.sum_on(last, ones);
  EXPECT_EQ(int(ones[0]), world.rank() == last ? world.size() : 1);
  std::array<float, 2> greatest{float(world.rank()), -float(world.rank())};
  world.maximum(greatest);
  EXPECT_THAT(greatest, testing::ElementsAre(float(last), 0));
  for (const size_t count : {2, 100000}) {
    std::vector<size_t> rows(count), expected(count);
    std::iota(expected.begin(), expected.end(), 1);
    for (size_t row = world.share(count).begin; row < world.share(count).end; ++row) rows[row] = row + 1;
    world.join_shares(rows.data(), count, sizeof(size_t));
    EXPECT_TRUE(rows == expected);
  }
}

TEST(GroupRanks, OneRanksErrorIsEveryRanks) {
  const Group world = mpi_world();
  const auto last_fails = [&] {
    if (world.rank() == world.size() - 1) refuse("the last one");
  };
  EXPECT_EQ(refusal([&] { world.together(last_fails); }), "the last one");
  EXPECT_THROW(world.on_root([] { throw Stopped("signal"); }), Stopped);
}

TEST(GroupRanks, MessagesMayPassTwoGibibytes) {
  const Group world = mpi_world();
  if (world.size() != 2) GTEST_SKIP() << "for two ranks";
  constexpr size_t kSize = (size_t{1} << 31) + 5;
  const auto is_marked = [](const std::string& bytes) {
    return bytes.size() == kSize && bytes[0] == 'a' && bytes[kSize / 2] == 'b' && bytes.back() == 'c';
  };
  std::string bytes;
  if (world.is_root()) {
    bytes.resize(kSize);
    bytes[0] = 'a', bytes[kSize / 2] = 'b', bytes.back() = 'c';
    world.send(1, bytes);
    bytes[0] = bytes[kSize / 2] = bytes.back() = 0;
  } else {
    bytes = world.receive(0);
    EXPECT_TRUE(is_marked(bytes));
  }
  world.broadcast(bytes, 1);
  EXPECT_TRUE(is_marked(bytes));
}

/// Each piece's result is its first item; `joined` gets them in order.
PieceWork counting(size_t items, std::string& joined) {
  return {
      .title = "counting",
      .items = items,
      .piece_size = 3,
      .compute = [](const Piece& piece, const Context& /*team*/) { return std::to_string(piece.items.begin) + ","; },
      .collect = [&joined](const Piece& /*piece*/, const std::string& result) { joined += result; }};
}

TEST(PiecesRanks, ResultsComeInOrderFromAnyTeams) {
  const Group world = mpi_world();
  for (const int team_size : {1, 2, 3}) {
    std::string joined;
    PieceWork work = counting(10, joined);
    work.team_size = team_size;
    EXPECT_EQ(run_pieces({world}, work), 4U);
    EXPECT_EQ(joined, world.is_root() ? "0,3,6,9," : "");
  }
  std::string joined;
  EXPECT_EQ(run_pieces({world}, counting(0, joined)), 0U);
}

TEST(PiecesRanks, ABusyRankTakesNoMore) {
  const Group world = mpi_world();
  if (world.size() == 1) GTEST_SKIP() << "for several ranks";
  const ScratchFolder folder;
  std::string joined;
  PieceWork work = counting(60, joined);
  size_t taken = 0;
  // Rank 0 holds its piece until another rank has done the last, which a fixed dealing would never get to.
  work.compute = [&](const Piece& piece, const Context& /*team*/) {
    if (piece.items.end == 60) write_file(folder / "last", "");
    for (int waits = 0; world.is_root() && waits < 3000 && !std::filesystem::exists(folder / "last"); ++waits) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return std::to_string(++taken);
  };
  run_pieces({world}, work);
  EXPECT_TRUE(!world.is_root() || taken <= 1);
}

TEST(Pieces, ARankStaysWithOneFamily) {
  std::string joined;
  std::vector<size_t> order;
  PieceWork work = counting(15, joined);
  work.families = {7, 2, 7, 2, 7};
  work.finished = [&](const Piece& piece, const std::string& /*result*/) { order.push_back(piece.index); };
  run_pieces({}, work);
  EXPECT_THAT(order, testing::ElementsAre(0, 2, 4, 1, 3));
}

TEST(PiecesRanks, ResumingComputesOnlyWhatIsMissingOrTorn) {
  const Group world = mpi_world();
  const ScratchFolder folder;
  std::string joined;
  PieceWork work = counting(15, joined);
  work.checkpoint = folder_checkpoint(folder / "pieces");
  PieceWork failing = work;
  failing.compute = [&](const Piece& piece, const Context& team) {
    if (piece.index == 4) refuse("piece 4");
    return work.compute(piece, team);
  };
  EXPECT_EQ(refusal([&] { run_pieces({world}, failing); }), "piece 4");
  EXPECT_EQ(joined, "");
  world.on_root([&] { std::filesystem::resize_file(folder / "pieces/piece-1", 20); });
  EXPECT_EQ(run_pieces({world}, work), 2U);
  EXPECT_EQ(joined, world.is_root() ? "0,3,6,9,12," : "");
  EXPECT_EQ(run_pieces({world}, work), 0U);
  work.key = "other settings";
  EXPECT_EQ(run_pieces({world}, work), 5U);
  world.on_root([&] { remove_checkpoint(folder / "pieces"); });
  EXPECT_FALSE(std::filesystem::exists(folder / "pieces"));
}

}  // namespace
}  // namespace hfm
