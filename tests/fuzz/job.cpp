#include "hfm/sweep/job.h"

#include "fuzzing.h"
#include "hfm/model/recipe.h"

void hfm::fuzz(std::string_view bytes) {
  // With texts at hand, an `include` reads the next of them and no file.
  std::vector<std::string> texts(bytes.size() + 2, "[[cases]]\nname = 'included'\nviews.count = 5\n");
  texts[0] = bytes;
  const std::vector<Combination> combinations = read_job("job.toml", {}, std::move(texts)).combinations();
  for (const Assignment& assignment : combinations.at(0).assignments) {
    may_refuse([&] { make_recipe("bax2007", {assignment}); });
  }
}
