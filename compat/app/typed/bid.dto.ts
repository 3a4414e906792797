import { IsInt, Min } from 'class-validator';

export class BidDto {
  /** In euros. */
  @IsInt()
  @Min(100)
  amount: number;
}
