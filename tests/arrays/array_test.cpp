#include "hfm/arrays/array.h"

#include <algorithm>
#include <numeric>

#include "hfm/files/array_file.h"
#include "hfm/tables/label_files.h"
#include "support/samples.h"

namespace hfm {
namespace {

void write_bundle_file(const Path& path, const Bundle& bundle) {
  AtomicFile file(path);
  write_bundle(file.sink(), bundle);
  file.commit_unsynced();
}

Bundle read_bundle_file(const Path& path, uint64_t limit, std::string_view skipped_prefix = "") {
  return naming(path, [&] { return read_bundle(InputFile(path).bytes(), limit, skipped_prefix); });
}

using testing::ElementsAre;

template <class T>
std::string npy_of(const std::vector<T>& values, const std::vector<size_t>& shape,
                   const std::string& dtype = dtype_of<T>()) {
  return npy_header(dtype, shape) + std::string(as_bytes(values.data(), values.size() * sizeof(T)));
}

std::vector<double> all_values(const Path& path) {
  const ArrayReader file = open_array(path);
  std::vector<double> values(file.rows() * file.row_values());
  file.read({0, file.rows()}, values.data());
  return values;
}

Bundle sample_bundle() {
  const std::vector<float> values{1, 2, 3, 4, 5, 6.5};
  return {.arrays = {{"layer1/profiles", Array::of(values.data(), {2, 3})}, {"none", Array::of(values.data(), {0})}},
          .texts = {{"model.json", "{}"}, {"empty.txt", ""}}};
}

TEST(Bundle, ComesBackAsWritten) {
  const ScratchFolder folder;
  write_bundle_file(folder / "a.zip", sample_bundle());
  const Bundle bundle = read_bundle_file(folder / "a.zip", 1000);
  EXPECT_EQ(bundle.texts, sample_bundle().texts);
  EXPECT_EQ(bundle.array("layer1/profiles", {2, 0}).values<float>()[5], 6.5);
  EXPECT_THAT(refusal([&] { bundle.array("layer1/profiles", {3, 2}); }), HasSubstr("(2, 3)"));
  EXPECT_THAT(refusal([&] { read_bundle_file(folder / "a.zip", 100); }), HasSubstr("limit"));
}

TEST(Bundle, LargeMembersAreCheckedEvenWhenSkipped) {
  const ScratchFolder folder;
  const Image values = noise_image({1, 2500, 2001});
  Bundle large = sample_bundle();
  large.arrays["head/units"] = Array::of(values.pixels.data(), {2500, 2001});
  write_bundle_file(folder / "a.zip", large);
  EXPECT_TRUE(read_bundle_file(folder / "a.zip", 1 << 30).arrays["head/units"].bytes ==
              large.arrays["head/units"].bytes);
  EXPECT_EQ(read_bundle_file(folder / "a.zip", 1 << 30, "head/").arrays.size(), 2);
  std::string changed = read_file(folder / "a.zip");
  changed[changed.size() / 2] ^= 1;
  write_folder(folder.path(), {{"a.zip", changed}});
  EXPECT_THAT(refusal([&] { read_bundle_file(folder / "a.zip", 1 << 30, "head/"); }), HasSubstr("checksum"));
}

TEST(Bundle, DamageIsRefusedOrHarmless) {
  const ScratchFolder folder;
  write_bundle_file(folder / "a.zip", sample_bundle());
  const std::string whole = read_file(folder / "a.zip");
  for (size_t at = 0; at < whole.size(); at += 3) {
    write_folder(folder.path(), {{"cut.zip", whole.substr(0, at)}});
    EXPECT_THAT(refusal([&] { read_bundle_file(folder / "cut.zip", 1000); }), HasSubstr("cut.zip")) << at;
    std::string changed = whole;
    changed[at] ^= 0x10;
    write_folder(folder.path(), {{"changed.zip", changed}});
    refusal([&] {
      const Bundle bundle = read_bundle_file(folder / "changed.zip", 1000);
      EXPECT_EQ(bundle.texts, sample_bundle().texts) << at;
      EXPECT_EQ(bundle.arrays.size(), 2) << at;
      EXPECT_TRUE(bundle.arrays.contains("none")) << at;
      EXPECT_EQ(bundle.arrays.at("layer1/profiles").bytes, sample_bundle().arrays["layer1/profiles"].bytes) << at;
    });
  }
}

TEST(ArrayFile, ReadsEitherByteOrderAndHalves) {
  const ScratchFolder folder;
  write_file(folder / "a.npy", npy_of<uint8_t>({0xff, 0xfe, 1, 0}, {2}, ">i2"));
  EXPECT_THAT(all_values(folder / "a.npy"), ElementsAre(-2, 256));
  write_file(folder / "a.npy", npy_of<uint16_t>({0x3c00, 0xc100, 0x0001, 0x7c00}, {4}, "<f2"));
  EXPECT_THAT(all_values(folder / "a.npy"), ElementsAre(1, -2.5, 0x1p-24, HUGE_VAL));
}

TEST(ArrayFile, TurnsFortranOrder) {
  const ScratchFolder folder;
  std::vector<int32_t> stored(24);
  for (size_t i = 0; i < 24; ++i) stored[i / 12 + 2 * (i / 4 % 3) + 6 * (i % 4)] = int32_t(i);
  std::string bytes = npy_of(stored, {2, 3, 4});
  write_file(folder / "a.npy", bytes.replace(bytes.find("False"), 5, "True "));
  std::vector<float> second(12);
  std::vector<float> expected(12);
  std::iota(expected.begin(), expected.end(), 12);
  open_array(folder / "a.npy").read({1, 2}, second.data());
  EXPECT_EQ(second, expected);
}

TEST(ArrayFile, NamesWhatIsWrong) {
  const ScratchFolder folder;
  const auto message = [&](const std::string& bytes) {
    write_file(folder / "a.npy", bytes);
    return refusal([&] { all_values(folder / "a.npy"); });
  };
  EXPECT_THAT(message(npy_of<float>({1, 2}, {3})), HasSubstr("a.npy: the file is cut short"));
  EXPECT_THAT(message(npy_of<float>({1}, {size_t{1} << 40, size_t{1} << 40})), HasSubstr("impossible shape"));
  EXPECT_THAT(message(npy_of<float>({1, 2}, {1}, "|O")), HasSubstr("Python objects"));
  EXPECT_THAT(message(npy_of<float>({1, 2}, {1}, "<c8")), HasSubstr("<c8"));
  EXPECT_THAT(message("x,y\n1,2\n"), HasSubstr("neither"));
}

TEST(ByteFile, ReadsJoinedGzipStreamsInAnyOrder) {
  const ScratchFolder folder;
  std::string whole(40 << 20, '\0');  // Enough for the remembered places to be thinned out.
  for (size_t i = 0; i < whole.size(); i += 1000) whole[i] = char(i / 1000 % 251);
  append_gzip(folder / "a.gz", std::string_view(whole).substr(0, 12345));
  append_gzip(folder / "a.gz", std::string_view(whole).substr(12345));
  const ByteFile file(folder / "a.gz");
  Random random(1, "offsets");
  for (int i = 0; i < 100; ++i) {
    const size_t offset = i == 0 ? 0 : random.below(whole.size() - 20000);
    ASSERT_TRUE(file.part(offset, 20000).text(0, 20000) == whole.substr(offset, 20000)) << offset;
  }
  std::string tail(10, '\0');
  EXPECT_EQ(file.read_some(whole.size() - 3, tail.data(), tail.size()), 3);
}

std::vector<std::string> labels_from(const std::string& bytes, size_t rows) {
  const ScratchFolder folder;
  write_file(folder / "labels", bytes);
  return read_labels({}, folder / "labels", {"images", rows}).labels;
}

TEST(Labels, ComeFromArrays) {
  EXPECT_THAT(labels_from(std::string("\0\0\x08\x01\0\0\0\x02\x07\x00", 10), 2), ElementsAre("7", "0"));
  EXPECT_THAT(labels_from(npy_of<int64_t>({-1, 9007199254740993}, {2, 1}), 2), ElementsAre("-1", "9007199254740993"));
  EXPECT_THAT(labels_from(npy_of<float>({3, NAN}, {2}), 2), ElementsAre("3", ""));
  EXPECT_THAT(labels_from(npy_of<float>({0, 1, 1, 0}, {2, 2}), 2), ElementsAre("1", "0"));
  EXPECT_THAT(labels_from(npy_of<uint32_t>({0xe9, 0x732b, 'a', 0}, {2}, "<U2"), 2), ElementsAre("é猫", "a"));
  EXPECT_THAT(refusal([] { labels_from(npy_of<float>({0.5}, {1}), 1); }), HasSubstr("whole number"));
}

TEST(Labels, ComeFromText) {
  for (const char* text : {"cat\ndog\n", "\xef\xbb\xbf cat \r\ndog", "Label\ncat\n\ndog\n\n",
                           "id;label\n1;cat\n2;dog\n", ",0\n0,cat\n1,dog\n"}) {
    EXPECT_THAT(labels_from(text, 2), ElementsAre("cat", "dog")) << text;
  }
  EXPECT_THAT(labels_from("cat\n\ndog\n", 3), ElementsAre("cat", "", "dog"));
  EXPECT_THAT(labels_from("3.000000000000000000e+00\n007\n", 2), ElementsAre("3", "007"));
  EXPECT_THAT(refusal([] { labels_from("a\nb\nc\n", 2); }), HasSubstr("has 3 labels, but images has 2 rows"));
  EXPECT_THAT(refusal([] { labels_from("7,cat\n4,dog\n", 2); }), HasSubstr("label_column"));
}

}  // namespace
}  // namespace hfm
