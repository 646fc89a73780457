// Runs `extract` on a zip file or a gzip array, with hfm's own reading or a library's, and prints one JSON object:
// plumbing_benchmark own|library MODEL SOURCE OUTPUT

#include <zip.h>
#include <zlib.h>

#include "hfm/codecs/decoders.h"
#include "hfm/data/delivery.h"
#include "hfm/mpi/session.h"
#include "hfm/outputs/model_file.h"
#include "hfm/parallel/threads.h"
#include "hfm/sources/open_source.h"
#include "hfm/tasks/extract.h"

namespace hfm {
namespace {

/// A handle of libzip serves one thread, so each opens its own.
class LibzipSource : public Source {
 public:
  explicit LibzipSource(std::string path) : path_(std::move(path)), size_(size_t(zip_get_num_entries(handle(), 0))) {}

  std::string name() const override { return path_; }
  size_t size() const override { return size_; }
  std::string id(size_t index) const override { return zip_get_name(handle(), index, 0); }
  std::string label(size_t index) const override { return Path(id(index)).parent_path(); }
  std::string fingerprint() const override { return path_; }

  std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                               const Visitor& visit) const override {
    Delivery delivery(indices, visit);
    parallel_for(indices.size(), [&](size_t place) {
      delivery.deliver(place, [&] { return to_image(decode_raster(member(indices[place]), input), input); });
    });
    return delivery.unreadable();
  }

 private:
  zip_t* handle() const {
    thread_local zip_t* const archive = zip_open(path_.c_str(), ZIP_RDONLY, nullptr);
    if (archive == nullptr) fail("cannot open {}", path_);
    return archive;
  }

  std::string member(size_t index) const {
    zip_stat_t status{};
    zip_stat_index(handle(), index, 0, &status);
    std::string bytes(status.size, '\0');
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(handle(), index, 0), zip_fclose);
    if (!file || zip_fread(file.get(), bytes.data(), bytes.size()) < 0) fail("cannot read {}", id(index));
    return bytes;
  }

  std::string path_;
  size_t size_;
};

SharedSource gzseek_source(const std::string& path) {
  const auto fetch = [path](uint64_t offset, void* out, size_t count) {
    thread_local gzFile file = gzopen(path.c_str(), "rb");
    if (gzseek(file, z_off_t(offset), SEEK_SET) < 0 || gzread(file, out, unsigned(count)) < 0)
      fail("cannot read {}", path);
  };
  const ArrayLayout layout = ArrayLayout::parse(ByteRange{UINT64_MAX, fetch}.text(0, ArrayLayout::kHeadBytes));
  return array_images({path, layout, {layout.offset + layout.rows() * layout.row_bytes(), fetch}});
}

void run_extract(const Context& context, const std::vector<std::string>& words) {
  const Model model = read_model_without_head(context, words[1]);
  const SharedSource source = words[0] == "own"            ? open_source(context, {.paths = {words[2]}})
                              : words[2].ends_with(".zip") ? std::make_shared<LibzipSource>(words[2])
                                                           : gzseek_source(words[2]);
  fmt::print("{{\"images\": {}}}\n", extract(context, *source, model, {.output = {words[3]}}).count.images);
}

}  // namespace
}  // namespace hfm

int main(int argc, char** argv) {
  hfm::Session session;
  hfm::Failure failure;
  try {
    if (argc != 5) hfm::refuse("usage: plumbing_benchmark own|library MODEL SOURCE OUTPUT");
    const hfm::Context context = session.context(0);
    hfm::run_in(context, [&] { hfm::run_extract(context, {argv + 1, argv + argc}); });
  } catch (...) {
    failure = hfm::Failure::current();
  }
  return session.finish(failure);
}
