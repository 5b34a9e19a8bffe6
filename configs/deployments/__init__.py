"""What ``benchgate deploy`` and ``benchgate up`` read by default."""
