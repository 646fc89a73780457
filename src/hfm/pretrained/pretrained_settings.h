#pragma once

#include <string>

#include "hfm/base/settings.h"

namespace hfm {

enum class Interpolation { bicubic, bilinear };
enum class NetworkFit { crop, stretch };
enum class ChannelOrder { rgb, bgr };
enum class OutputPooling { unset, none, mean, first };
enum class Precision { automatic, float32, bfloat16 };

/// How a pretrained network is fed and read: the settings in `[pretrained]`.
struct PretrainedSettings {
  int width = 0, height = 0;
  NetworkFit fit = NetworkFit::crop;
  double crop = 1;
  Interpolation interpolation = Interpolation::bicubic;
  ChannelOrder channels = ChannelOrder::rgb;
  std::string mean, deviation, output;
  OutputPooling pooling = OutputPooling::unset;
  Precision precision = Precision::automatic;

  void declare(Settings& settings) {
    settings.whole("width", width, 0, 4096, "Width of the network's input; 0 takes it from the file");
    settings.whole("height", height, 0, 4096, "Height of the network's input; 0 takes it from the file");
    settings.choice("fit", fit, {"crop", "stretch"}, "What happens to an image of other proportions");
    settings.real("crop", crop, 0.1, 1, "The share of each side that is then kept, in the middle");
    settings.choice("interpolation", interpolation, {"bicubic", "bilinear"}, "The filter for resizing, as in Pillow");
    settings.choice("channels", channels, {"rgb", "bgr"}, "The order in which the network takes the colours");
    settings.text("mean", mean, "What is taken off intensities of 0 to 1: one number, or one for each channel");
    settings.text("std", deviation, "What they are then divided by, likewise");
    settings.text("output", output, "The name of the output that holds the features");
    settings.choice("pooling", pooling, {"unset", "none", "mean", "first"},
                    "Of an output of planes or tokens: all of it, the mean over places, or the first token");
    settings.choice("precision", precision, {"auto", "float32", "bfloat16"},
                    "auto is bfloat16 if every rank's processor computes in it");
  }
};

}  // namespace hfm
