"""Log each validation epoch's ladder from a Lightning module.

python examples/lightning_logging.py
"""

import lightning
import torch
import toy
from torch.utils.data import DataLoader

import topk


class Classifier(lightning.LightningModule):
    def __init__(self, train_data, validation_data):
        super().__init__()
        self.train_data, self.validation_data = train_data, validation_data
        self.model = torch.nn.Linear(64, 10)
        self.accumulator = topk.Accumulator(k=(1, 5))

    def validation_step(self, batch):
        images, labels = batch
        self.accumulator.update(labels, self.model(images))

    def on_validation_epoch_end(self):
        # The sanity check before training runs only a few batches.
        result = self.accumulator.sync(None if self.trainer.sanity_checking else len(self.validation_data)).result()
        self.accumulator.reset()
        # Every process has the total by now, so Lightning has nothing left to average.
        self.log_dict({f"top_{k}": accuracy for k, accuracy in result.accuracy.items()})

    def val_dataloader(self):
        own = range(self.global_rank, len(self.validation_data), self.trainer.world_size)
        return DataLoader(self.validation_data, batch_size=64, sampler=own)

    def train_dataloader(self):
        sampler = torch.utils.data.DistributedSampler(self.train_data, self.trainer.world_size, self.global_rank)
        return DataLoader(self.train_data, batch_size=64, sampler=sampler)

    def training_step(self, batch):
        images, labels = batch
        return torch.nn.functional.cross_entropy(self.model(images), labels)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.02)


if __name__ == "__main__":
    lightning.seed_everything(0)
    module = Classifier(*toy.datasets())
    trainer = lightning.Trainer(
        max_epochs=3,
        use_distributed_sampler=False,  # Lightning's own would repeat validation samples
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(module)

    logged = {name: value.item() for name, value in trainer.callback_metrics.items()}
    print(logged)
    assert round(logged["top_5"] * len(module.validation_data)) == toy.top_5_hits(module.model, module.validation_data)
