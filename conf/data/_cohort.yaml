# The keys of every kind of data.
manifest: ???          # CSV or XLSX with participant, label, recording
root: null             # where recordings' paths start; the manifest's folder by default
positive_label: MCI    # one label, or [a,list]
negative_label: null   # once given, rows of neither class are left out
visits: all            # all, first, last
covariates: null       # headers of what the clinic already knows, such as [MMSE,education]
unusable: stop         # or exclude, to leave out the recordings that cannot be used
batch_size: 32
num_workers: 0
balance: true          # classes, and people within a class, weigh equally
columns:               # your own header for any of these
  {participant: null, label: null, recording: null, table: null, age: null, sex: null,
   site: null, visit: null, start: null, end: null, subject: null, mirrored: null, fps: null,
   picture_size: null, differs_from: null, audio: null, transcript: null, speaker: null}
