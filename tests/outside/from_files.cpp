#include <synth/paperclips.h>
#include <tasks/classify.h>
#include <tasks/train.h>

#include <iostream>
#include <nlohmann/json.hpp>

int main() {
  const hfm::Group alone;
  const hfm::SharedSource examples = hfm::paperclips(3, 40, 64, 1, "examples");
  const hfm::SharedSource tests = hfm::paperclips(3, 20, 64, 1, "tests");
  const hfm::Recipe recipe = hfm::make_recipe("default", {{"views.count", "1500"}});
  const hfm::Model model = hfm::train(alone, examples, {.recipe = recipe}).model;
  std::cout << hfm::classify(alone, *tests, model, {}).measures() << '\n';
}
