"""The protocol of Dong, Zhang and Feng (IJCAI 2025), with both arms under the recording's own noise."""
