#!/usr/bin/env bash
# Makes the manual's pictures. Needs texresample on PATH.
set -euo pipefail
cd "$(dirname "$0")"

picture() {
    local name=$1
    shift
    texresample chain "${@/#/--step=}" ../../testdata/coffee.png -o "$name.png" --compression best --strip --quiet
}

small='scale --width 160'
picture rotate "$small" 'rotate --angle 30'
picture rotate-expand 'scale --width 120' 'rotate --angle 30 --expand --background white'
picture rotate-mirror "$small" 'rotate --angle 30 --edge mirror'
picture rotate-wrap "$small" 'rotate --angle 30 --edge wrap'
picture rotate-center "$small" 'rotate --angle 30 --center 20,20'
picture crop "$small" 'crop --region 45,10,70x55'
picture crop-mirror "$small" 'crop --size 120x140 --edge mirror'
picture flip-horizontal "$small" 'flip --horizontal'
picture flip-vertical "$small" 'flip --vertical'
turned='rotate --angle 30 --background transparent'
picture channels-rgba "$small" "$turned"
picture channels-rgb "$small" "$turned" "crop --size 160x107 --channels rgb --background #48c"
picture channels-grey 'scale --width 160 --channels grey'
for filter in nearest linear cubic bspline lanczos3; do
    picture "scale-$filter" 'scale --width 24' "scale --width 144 --filter $filter"
done
picture pixelize "$small" 'pixelize --block 10'
picture pixelize-round "$small" 'pixelize --block 10 --shape round'
picture pixelize-diamond "$small" 'pixelize --block 10 --shape diamond --ratio 0.9'
picture pixelize-region "$small" 'pixelize --block 10 --region 45,10,70x55'
picture sobel "$small" 'sobel'
picture sobel-threshold "$small" 'sobel --threshold 150'
picture average "$small" 'moving-average --radius 3'
picture average-across "$small" 'moving-average --radius 13,0'
picture gaussian "$small" 'gaussian --sigma 2'
picture gaussian-across "$small" 'gaussian --sigma 6,0'
picture gaussian-region "$small" 'gaussian --sigma 5 --region 45,10,70x55'
for like in pillow torchvision opencv 'opencv --filter area'; do
    picture "like-${like/ --filter /-}" "scale --width 48 --like $like" 'scale --factor 3 --filter nearest'
done
picture warp-shear "$small" 'warp --matrix 1,0.4,-21,0,1,0'
picture warp-perspective "$small" 'warp --matrix 1,0.6,0,0,1.5,0,0,0.006,1'
picture warp-corners "$small" 'warp --corners 50,5,115,12,135,75,30,70'
