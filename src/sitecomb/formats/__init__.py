"""Bytes in, values out, and back. Nothing here touches the network or a store."""
