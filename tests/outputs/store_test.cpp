#include "hfm/outputs/bounded_store.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "hfm/model/stage.h"
#include "support/testing.h"

namespace hfm {
namespace {

Bundle stage_of(char letter) { return {.texts = {{"text", std::string(10000, letter)}}}; }

uint64_t folder_bytes(const Path& folder) {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) bytes += entry.file_size();
  return bytes;
}

TEST(Store, AnotherProcessFindsWhatWasKept) {
  const ScratchFolder folder;
  bounded_store(folder.path(), 1000000, 0)->keep("a/key", stage_of('a'));
  const auto other = bounded_store(folder.path(), 1000000, 0);
  ASSERT_NE(other->find("a/key"), nullptr);
  EXPECT_EQ(other->find("a/key")->texts, stage_of('a').texts);
  EXPECT_EQ(other->find("b"), nullptr);
}

TEST(Store, MemoryForgetsWhatWasUsedLongestAgo) {
  const ScratchFolder folder;
  const auto store = bounded_store(folder.path(), 0, 25000);
  store->keep("a", stage_of('a'));
  store->keep("b", stage_of('b'));
  EXPECT_NE(store->find("a"), nullptr);
  store->keep("c", stage_of('c'));
  EXPECT_NE(store->find("a"), nullptr);
  EXPECT_EQ(store->find("b"), nullptr);
  EXPECT_EQ(folder_bytes(folder.path()), 0U);
}

TEST(Store, TheFolderKeepsToItsLimitAndSparesOtherFiles) {
  const ScratchFolder folder;
  write_file(folder / "notes.npz", "");
  const auto store = bounded_store(folder.path(), 35000, 0);
  for (char letter = 'a'; letter <= 'j'; ++letter) {
    store->keep({letter}, stage_of(letter));
    EXPECT_LE(folder_bytes(folder.path()), 35000U);
    EXPECT_NE(store->find({letter}), nullptr);
  }
  EXPECT_TRUE(std::filesystem::exists(folder / "notes.npz"));
}

TEST(Store, WhatAKilledWriterLeftIsRemovedOnceItIsOld) {
  const ScratchFolder folder;
  const AtomicFile abandoned(folder / "a");
  const Path left = std::filesystem::directory_iterator(folder.path())->path();
  bounded_store(folder.path(), 1000000, 0)->keep("a", stage_of('a'));
  ASSERT_TRUE(std::filesystem::exists(left));
  std::filesystem::last_write_time(left, std::filesystem::last_write_time(left) - std::chrono::hours(2));
  bounded_store(folder.path(), 1000000, 0)->keep("b", stage_of('b'));
  EXPECT_FALSE(std::filesystem::exists(left));
}

TEST(Store, ADamagedEntryIsAMiss) {
  const ScratchFolder folder;
  const auto store = bounded_store(folder.path(), 1000000, 0);
  store->keep("a", stage_of('a'));
  const Path file = std::filesystem::directory_iterator(folder.path())->path();
  std::string bytes = read_file(file);
  bytes[bytes.size() / 2] ^= 1;
  write_file(file, bytes);
  EXPECT_EQ(store->find("a"), nullptr);
}

TEST(Store, ThoseWhoNeedOneStageAtOnceComputeItOnce) {
  const ScratchFolder folder;
  std::atomic<int> computed = 0;
  const auto need_stage = [&] {
    const auto store = bounded_store(folder.path(), 1 << 30, 1 << 30);
    const auto stage = staged(Context(), store.get(), "key", [&] {
      ++computed;
      // It is too quick to be worth writing, but for the one who waits.
      const auto is_awaited = [](const auto& entry) { return entry.file_size() == 1; };
      while (computed == 1 && std::none_of(std::filesystem::directory_iterator(folder.path()), {}, is_awaited)) {
        std::this_thread::yield();
      }
      return Bundle{.texts = {{"text", std::string(20 << 20, 'x')}}};
    });
    EXPECT_EQ(stage->texts.at("text").size(), 20U << 20);
  };
  std::thread other(need_stage);
  need_stage();
  other.join();
  EXPECT_EQ(computed, 1);
}

TEST(Store, AKilledProcessKeepsNobodyWaiting) {
  const ScratchFolder folder;
  const auto store = bounded_store(folder.path(), 1 << 20, 1 << 20);
  const pid_t child = ::fork();
  if (child == 0) {
    const Store::Reservation held = store->reserve("key", {});
    std::raise(SIGKILL);
  }
  ::waitpid(child, nullptr, 0);
  EXPECT_FALSE(std::filesystem::is_empty(folder.path()));
  store->reserve("key", [] {
    ADD_FAILURE() << "it had to wait";
    return true;
  });
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace hfm
