"""Reading and writing model weights: model.ckpt, pretrained weights and rPPG-Toolbox files."""
