#include "hfm/files/background_writer.h"

#include <algorithm>

#include "hfm/base/random.h"
#include "support/testing.h"

namespace hfm {
namespace {

TEST(BackgroundWriter, WritesFilesOfAnySizeOverOlderOnes) {
  const ScratchFolder folder;
  const std::vector<size_t> sizes{5000000, 0, 1, 4095, 4096, 4097, 9000001, 8192};
  std::vector<std::string> contents;
  Random random(1, "files");
  BackgroundWriter writer;
  for (const size_t size : sizes) {
    std::string& content = contents.emplace_back(size, 0);
    std::ranges::generate(content, [&] { return char(random.below(256)); });
    write_file(folder / std::to_string(size), "older");
    std::ranges::copy(content, writer.next(size).begin());
    writer.write(folder / std::to_string(size));
  }
  writer.finish();
  for (const std::string& content : contents)
    EXPECT_TRUE(read_file(folder / std::to_string(content.size())) == content);
}

TEST(BackgroundWriter, ReportsAFailureAtTheNextCall) {
  const ScratchFolder folder;
  write_file(folder / "file", "");
  BackgroundWriter writer;
  writer.next(0);
  const auto write_twice = [&] {
    writer.write(folder / "file/inside");
    writer.next(0);
    writer.write(folder / "other");
  };
  EXPECT_THAT(refusal(write_twice), HasSubstr("file/inside: Not a directory"));
  EXPECT_FALSE(std::filesystem::exists(folder / "other"));
}

}  // namespace
}  // namespace hfm
