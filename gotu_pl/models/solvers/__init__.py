"""The optimizers that torch lacks: direct solvers for a model that is linear in its weights, SOAP, Muon with AdamW."""
