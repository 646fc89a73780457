// Trains on one source and classifies another: from_files TRAIN TEST

#include <hfm/sources/open_source.h>
#include <hfm/tasks/classify.h>
#include <hfm/train/train.h>

#include <iostream>
#include <nlohmann/json.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const hfm::Context context;
  const hfm::SharedSource examples = hfm::open_source(context, {.paths = {argv[1]}});
  const hfm::SharedSource tests = hfm::open_source(context, {.paths = {argv[2]}});
  const hfm::Model model = hfm::train(context, examples, {.recipe = hfm::make_recipe("default")}).model;
  std::cout << hfm::classify(context, *tests, model, {}).measures() << '\n';
}
