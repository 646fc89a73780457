# shellcheck shell=bash
# The fuzz targets, and the files that each compiles with coverage.

# shellcheck disable=SC2034
all_targets=(npy idx image archive table labels boxes model job)

harness_of() {
  case $1 in
    npy | idx) echo tests/fuzz/array.cpp ;;
    *) echo "tests/fuzz/$1.cpp" ;;
  esac
}

sources_of() {
  echo tests/fuzz/entry.cpp "$(harness_of "$1")" src/hfm/{base/text,files/{files,byte_file,array_file,libarchive_reader,encodings}}.cpp \
    src/hfm/arrays/*.cpp
  case $1 in
    npy | idx) echo src/hfm/{tables/label_files,data/array_*,image/*}.cpp ;;
    image) echo src/hfm/{image,codecs}/*.cpp ;;
    archive) echo src/hfm/{archives/*,sources/{listing,list_archive,shard,file_source},files/paths,codecs/{codecs,tiff*}}.cpp ;;
    table | labels) echo src/hfm/{tables/*,data/{labels,name_matcher,file_names}}.cpp ;;
    boxes) echo src/hfm/annotations/{box_{checks,files,join,layouts,list,table},*_reader*,file_tree}.cpp ;;
    model) echo src/hfm/{base/{settings,toml*},model/*,network/*,kernels/{*_plan,cover,filters,rounding},heads/*}.cpp ;;
    job) echo src/hfm/{base/{settings,toml*},model/recipe,sweep/job}.cpp ;;
  esac
}
