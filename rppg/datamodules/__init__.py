"""LightningDataModules, subject-wise splits and augmentation."""
