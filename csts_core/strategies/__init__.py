"""The samplers that CSTS is compared with, one file each."""
