# A later entry may override an earlier one: a model selects its recipe, and the recipe its loss.
defaults:
  - _self_
  - dataset: synthetic
  - dataset@test_dataset: null
  - split: loso
  - protocol: default
  - logger: wandb
  - trainer: default
  - readout: soft_argmax
  - loss: huber
  - optimizer: adam
  - schedule: plateau
  - augmentation: none
  - module: auto
  - callbacks: none
  - recipe: cwt
  - model: cwt_cnn
  - experiment: null
  - search: null

fold: 0  # or all
seed: 42
init_from: null  # a checkpoint of the same model, to fine-tune
backbone_from: null  # ImageNet weights for PulseFormer's ResNet-18
# A recipe may override the next four keys.
keep_best: true  # test the epoch with the best validation metric instead of the last epoch
monitor: loss  # the validation metric; or rmse_bpm
patience: null  # stop after this many epochs without improvement
train_stride_s: null  # null: windows and clips do not overlap
score: test  # val: score the validation subjects, and leave the test subjects unused
test_dataset: null
search: null
tracking:
  every_frames: ${oc.select:paper.every_frames,6}  # frames between FaceMesh runs, up to 0.2 s
# The next two keys apply to a model that outputs a distribution, such as ridge.
track: true  # track the heart rate through the whole recording; causal: past windows only; or false
abstain: false  # give no estimate for a window with low confidence
diagnostics: true  # compute the columns for the report's error analysis
show_faces: false  # save a video frame for attention maps, and show it in the report

# The input format of a dataset layout, which overrides the defaults of video models.
native:
  layout: ${oc.select:dataset.layout,${dataset.name}}
  egoppg: {channels: 1, size_px: [48, 128], clip_frames: 128}
  ncku: {fps: 50.0, clip_frames: 256}

data_dir: data
output: null  # null: a directory under outputs/
cache: null  # null: the user's cache directory
workers: null  # processes that decode video; null: one per core
num_workers: null  # DataLoader worker processes; null: 0 on a CPU, up to 4 on a GPU
report: true  # write report.html with its tables and figures
