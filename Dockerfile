# A control worker or an agent.
#   CPU:  docker build -t benchgate .
#   CUDA: docker build -t benchgate:cuda --build-arg TORCH_INDEX=https://pypi.org/simple .
# Torch's CUDA wheels bring their own libraries, so both start from the same image.
# For nvcc or ROCm, give another BASE: see docs/method/gpu.md.
ARG BASE=python:3.11-slim-bookworm
FROM $BASE

# Git for checkouts, g++ for Inductor and C++ snippets, valgrind for instruction counts.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ git git-lfs openssh-client python3-dev \
        python3-venv tini valgrind \
    && rm -rf /var/lib/apt/lists/*

ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /tmp/source/
RUN python3 -m venv /opt/benchgate \
    && /opt/benchgate/bin/pip install --no-cache-dir --index-url "$TORCH_INDEX" \
        --constraint /tmp/source/constraints.txt torch

COPY . /tmp/source/
RUN /opt/benchgate/bin/pip install --no-cache-dir --compile \
        --constraint /tmp/source/constraints.txt "/tmp/source[duckdb]" \
    && rm -rf /tmp/source

RUN useradd --create-home --uid 10001 benchgate
USER 10001
WORKDIR /home/benchgate
ENV PATH=/opt/benchgate/bin:$PATH \
    DO_NOT_TRACK=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

ENTRYPOINT ["tini", "--"]
CMD ["benchgate", "agent"]
