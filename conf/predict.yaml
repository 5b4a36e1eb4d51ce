# Score new recordings with a run's fold models. A research tool, not a medical device.
#
#   dementia-lightning predict run=runs/grid input=visit.mp4 output=scores
defaults:
  - quiet
  - cached
  - _self_

run: ???               # a run, a sweep for its best model, or a bundle
input: ???             # a recording, a folder of them, or a manifest without labels
output: scores
subject: null          # left, right, x,y or 'at 12 s', when several people are in view
mirrored: false
start: null            # seconds
end: null
fps: null              # of keypoints that carry no time
picture_size: null     # such as 1920x1080, for keypoints that are shares of the picture
speaker: null          # for speech: alone, left, right or a transcript's label; as trained by default
transcript: null       # for speech: the file that goes with one recording
min_usable: null       # no score where less was usable: 0.5 of a face video, 0.2 of signing
explain: true          # write the page of what drove the scores; it shows faces
device: auto           # or cpu, cuda, cuda:N
allow_changed_code: false  # go on if the run's code has been edited since it was trained
data:                  # for a manifest
  root: null
  columns: {}
