# shellcheck shell=bash
# The fuzz targets, and the files that each compiles with coverage.

# shellcheck disable=SC2034
all_targets=(npy idx image archive table model job)

harness_of() {
  case $1 in
    npy | idx) echo tests/fuzz/array.cpp ;;
    *) echo "tests/fuzz/$1.cpp" ;;
  esac
}

sources_of() {
  echo tests/fuzz/entry.cpp "$(harness_of "$1")" src/base/{files,text}.cpp src/io/{bytes,array_file}.cpp
  case $1 in
    npy | idx) echo src/io/{labels,array_source,raster,fitting}.cpp ;;
    image) echo src/io/{image,raster,fitting,png,png_plain,jpeg,pnm,bmp,tiff,webp}.cpp ;;
    archive) echo src/io/{tar,zip,listing,list_archive,shard,paths,file_source,image,raster,tiff}.cpp ;;
    table) echo src/io/{csv*,table,labels}.cpp ;;
    model)
      echo src/io/{array,zip}.cpp src/base/{settings,toml*}.cpp src/tasks/{model,recipe}.cpp src/network/*.cpp \
        src/kernels/{*_plan,cover,filters,rounding}.cpp \
        src/heads/{arrays,discriminant,head,kernel_map,linear,nearest}.cpp
      ;;
    job) echo src/base/{settings,toml*}.cpp src/tasks/recipe.cpp src/sweep/job.cpp ;;
  esac
}
