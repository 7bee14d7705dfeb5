#!/bin/sh
# A CI job on a labgrid rack. It takes any free place with a tag, and always gives it back.
#
#     examples/labgrid_job.sh board=v6x --firmware px4_fmu-v6x_default.px4 --allow-arming
set -eu
tag=$1
shift

# Jobs under one name could use and unlock each other's places.
export LG_USERNAME="${LG_USERNAME:-fmubench-$$}"
reservation=$(labgrid-client reserve --shell "$tag")
eval "$reservation"

# A lock never expires, and unlocking does not end the reservation.
trap 'labgrid-client -p + unlock || true; labgrid-client cancel-reservation || true' EXIT
trap 'exit 130' INT TERM
timeout 1800 labgrid-client wait
labgrid-client -p + lock

# Status 2 is a board with no working firmware, which the run may still flash.
fmubench restore labgrid:+ --yes || [ $? -eq 2 ]
fmubench run labgrid:+ "$@"
